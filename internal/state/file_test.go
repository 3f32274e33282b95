package state

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func jsonValue(depth int) *rapid.Generator[any] {
	leaves := []*rapid.Generator[any]{rapid.String().AsAny(), rapid.Int().AsAny(), rapid.Bool().AsAny()}
	if depth > 0 {
		inner, keys := jsonValue(depth-1), rapid.SampledFrom([]string{"serial", "lineage", "backend", "x"})
		leaves = append(leaves, rapid.SliceOfN(inner, 0, 3).AsAny(), rapid.MapOfN(keys, inner, 0, 3).AsAny())
	}
	return rapid.OneOf(leaves...)
}

func TestSummaryFollowsContentAndNotLayout(t *testing.T) {
	t.Parallel()
	require.NoError(t, flag.Set("rapid.seed", "1"))
	values := jsonValue(5)
	rapid.Check(t, func(t *rapid.T) {
		serial, lineage := rapid.Uint64().Draw(t, "serial"), rapid.StringN(1, 9, -1).Draw(t, "lineage")
		draw := func() ([]byte, summary) {
			data, err := json.Marshal(map[string]any{"version": 4, "serial": serial, "lineage": lineage, "z": [][]any{{values.Draw(t, "value")}}})
			require.NoError(t, err)
			found, err := summarize(iotest.OneByteReader(bytes.NewReader(data)))
			require.NoError(t, err)
			require.Equal(t, summary{serial: serial, lineage: lineage, hash: found.hash, size: int64(len(data))}, found)
			return data, found
		}
		data, found := draw()
		otherData, other := draw()
		require.Equal(t, bytes.Equal(data, otherData), found.hash == other.hash)

		var spaced bytes.Buffer
		require.NoError(t, json.Indent(&spaced, data, "\r", "\t"))
		again, err := summarize(&spaced)
		require.NoError(t, err)
		require.Equal(t, found.hash, again.hash)

		at := rapid.IntRange(0, len(data)-1).Draw(t, "at")
		_, err = summarize(bytes.NewReader(data[:at]))
		require.ErrorIs(t, err, ErrNotState)

		data[at] = rapid.SampledFrom([]byte(`{}[],:" 1x`)).Draw(t, "damage")
		if _, err = summarize(bytes.NewReader(data)); !json.Valid(data) {
			require.ErrorIs(t, err, ErrNotState)
		}
	})
}

func TestAStreamIsCutOffAtTheLimit(t *testing.T) {
	t.Parallel()
	source := &meter{reader: strings.NewReader("ab"), size: MaxSize - 1}
	_, err := io.ReadFull(source, make([]byte, 1))
	require.NoError(t, err)
	_, err = io.ReadAll(source)
	require.ErrorIs(t, err, ErrTooLarge)
}
