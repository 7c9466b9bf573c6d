package server

import (
	"context"
	"errors"
	"os"

	"github.com/signalbox-dev/signalbox/checks/broker"
	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/handlers"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/predict/render/sources"
	"github.com/signalbox-dev/signalbox/internal/predict/results"
	"github.com/signalbox-dev/signalbox/internal/predict/worker"
	"github.com/signalbox-dev/signalbox/internal/server/doctor"
)

// Examine gives the doctor the clients that a server would make, but a cache of its own, and runs it.
func Examine(ctx context.Context, d doctor.Doctor, settings config.Sources) (_ doctor.Report, err error) {
	if d.Config, d.Invalid = config.Load(settings); d.Invalid != nil {
		// What can be read of it is still worth trying.
		d.Config, _ = config.Read(settings)
	}
	cfg := d.Config
	if cfg == nil {
		return doctor.Unreadable(d.Invalid), nil
	}
	cache, err := os.MkdirTemp("", "signalbox-doctor")
	if err != nil {
		return doctor.Report{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(cache)) }()

	d.Database, d.Registries, d.Slack = StoreOptions(cfg), newRegistries(cfg.Registries), newSlack(cfg.Slack)
	pool := worker.NewPool(worker.Options{})
	defer pool.Close()
	d.WebhookPath, d.Unconfined = handlers.Path, pool.Unconfined
	d.Broker = func(app *github.App) *broker.Broker {
		remote := sources.Options{CacheDir: cache, Registry: d.Registries}
		_, policies := newCheck(app, cfg.PolicyValidation, checkersOf(pool, results.NewMemory()), remote)
		return policies
	}
	return d.Run(ctx), context.Cause(ctx)
}
