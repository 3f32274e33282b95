package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v60/github"
	"github.com/palantir/go-githubapp/githubapp"

	"tfbot/internal/git"
	"tfbot/internal/run"
)

// Git does not tell us when it finds a token revoked, so one is shared only by fetches that start together.
const readTokenReuse = 10 * time.Second

// installation holds the tokens of one installation.
type installation struct {
	id   int64
	hold hold

	mu       sync.Mutex
	api      *gh.Client                // renews its own token before it expires, but never after a 401
	reader   *ghinstallation.Transport // mints the token for git
	readerAt time.Time
}

func (a *App) installation(id int64) *installation {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.installations[id] == nil {
		a.installations[id] = &installation{id: id}
	}
	return a.installations[id]
}

func (i *installation) client(creator githubapp.ClientCreator) (*gh.Client, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.api == nil {
		client, err := creator.NewInstallationClient(i.id)
		if err != nil {
			return nil, fmt.Errorf("make a client for installation %d: %w", i.id, err)
		}
		i.api = client
	}
	return i.api, nil
}

// dropTokens forgets the tokens after a 401, unless another request has already replaced them.
func (i *installation) dropTokens(rejected *gh.Client) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.api == rejected {
		i.api, i.reader = nil, nil
	}
}

// readMinter takes its own copy of the signer, because minting writes to it.
func (i *installation) readMinter(signer ghinstallation.AppsTransport) *ghinstallation.Transport {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.reader == nil || time.Since(i.readerAt) > readTokenReuse {
		i.reader, i.readerAt = ghinstallation.NewFromAppsTransport(&signer, i.id), time.Now()
		i.reader.InstallationTokenOptions = &gh.InstallationTokenOptions{
			Permissions: &gh.InstallationPermissions{Contents: gh.String("read")},
		}
	}
	return i.reader
}

// tokenFailure keeps a refusal to mint a token from passing for the answer to the request that needed it:
// a 404 there does not mean that a comment or a branch is gone.
func tokenFailure(err error) error {
	minting, ok := errors.AsType[*ghinstallation.HTTPError](err)
	if !ok {
		return err
	}
	switch statusOf(err) {
	case http.StatusUnauthorized:
		return fmt.Errorf("%w: %s", ErrCredentials, minting.Message)
	case http.StatusForbidden, http.StatusNotFound, http.StatusGone, http.StatusUnprocessableEntity:
		return fmt.Errorf("%w: %s", ErrNoAccess, minting.Message)
	}
	return err
}

// ReadToken returns a new token that can only read contents. It covers all of the installation's
// repositories, since modules and submodules live in others, and lasts for about an hour.
func (a *App) ReadToken(ctx context.Context, repo run.Repo) (token string, err error) {
	inst := a.installation(repo.Installation)
	// Minting counts against the App's own limits, and git has none, so a spent installation can still fetch.
	err = a.persist(ctx, &a.selfHold, func() (err error) {
		token, err = inst.readMinter(*a.signer).Token(ctx)
		return tokenFailure(err)
	})
	if err != nil {
		return "", fmt.Errorf("get a token to read %s: %w", repo.FullName(), err)
	}
	return token, nil
}

// Remote is where git fetches the repository from.
func (a *App) Remote(repo run.Repo) git.Remote {
	return git.Remote{
		URL:   a.web + "/" + url.PathEscape(repo.Owner) + "/" + url.PathEscape(repo.Name) + ".git",
		Token: func(ctx context.Context) (string, error) { return a.ReadToken(ctx, repo) },
	}
}
