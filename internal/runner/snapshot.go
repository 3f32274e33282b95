package runner

import (
	"context"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// A snapshot describes a tree, by path. It goes by the time at which each file's inode last changed, which only the
// kernel can set.
type snapshot map[string]fileEntry

type fileEntry struct {
	mode    fs.FileMode
	inode   uint64
	size    int64 // neither this nor changed is set for a directory
	changed int64
}

func entryOf(info fs.FileInfo) fileEntry {
	stat := info.Sys().(*syscall.Stat_t)
	if info.IsDir() {
		return fileEntry{mode: info.Mode(), inode: stat.Ino}
	}
	return fileEntry{info.Mode(), stat.Ino, info.Size(), changedAt(stat)}
}

func describe(name string) (fileEntry, error) {
	info, err := os.Lstat(name)
	if err != nil {
		return fileEntry{}, err
	}
	return entryOf(info), nil
}

// takeSnapshot returns once the file system's clock has moved on, since a script can be quicker than that.
func takeSnapshot(ctx context.Context, root *os.Root) (snapshot, error) {
	tree, newest := snapshot{}, int64(0)
	err := walk(ctx, root, func(string) bool { return false }, func(name string, info fs.FileInfo) error {
		tree[name] = entryOf(info)
		newest = max(newest, tree[name].changed)
		return nil
	})
	for ; err == nil; err = ctx.Err() {
		if err := os.Chtimes(root.Name(), time.Time{}, time.Now()); err != nil {
			return nil, err
		}
		if info, err := os.Stat(root.Name()); err != nil || changedAt(info.Sys().(*syscall.Stat_t)) > newest {
			return tree, err
		}
		time.Sleep(time.Millisecond)
	}
	return nil, err
}
