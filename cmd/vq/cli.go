package main

import (
	"cmp"
	"context"
	"io"

	"github.com/venturequeue/venturequeue/intents"
	"github.com/venturequeue/venturequeue/internal/app/appconfig"
	"github.com/venturequeue/venturequeue/internal/app/build"
	"github.com/venturequeue/venturequeue/internal/contract/backend"
	"github.com/venturequeue/venturequeue/internal/contract/envvar"
)

// cli is what every command gets: the process's surroundings, which tests replace,
// and the shared flags.
type cli struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	environ        []string

	app  string
	env  string
	json bool
}

func (c *cli) getenv(name string) string { return envvar.In(c.environ)(name) }

// backend is what the commands act on: vq dev or AWS.
func (c *cli) backend() *backend.Backend { return backend.Choose(c.getenv) }

func (c *cli) onAWS() bool { return c.backend().Endpoint == "" }

// appDir is the folder that --app names. Without that it is the project's root, or else the current folder.
func (c *cli) appDir() string {
	project, _ := build.Project()
	return cmp.Or(c.app, project, ".")
}

// venture reads the config of --app.
func (c *cli) venture(ctx context.Context) (intents.Venture, error) {
	venture, err := appconfig.Load(ctx, c.appDir(), c.environ)
	return venture, withExit(exitConfig, err)
}

// plan reads the config of --app and resolves it for --env.
func (c *cli) plan(ctx context.Context) (intents.Plan, error) {
	venture, err := c.venture(ctx)
	if err != nil {
		return intents.Plan{}, err
	}
	plan, err := venture.Resolve(c.env)
	return plan, withExit(exitConfig, err)
}
