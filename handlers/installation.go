package handlers

import (
	"context"

	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
)

// maxNamedRepositories is how many jobs one delivery queues. For more, one job lists the installation.
const maxNamedRepositories = 50

func (w *Webhook) listenToInstallations() {
	w.Listen(w.installed, "installation.created", "installation.unsuspend", "installation.new_permissions_accepted")
	w.Listen(w.uninstalled, "installation.deleted")
	w.Listen(w.repositoriesChanged, "installation_repositories")
}

// installed checks the pull requests that are open already, which would otherwise wait for a required check.
func (w *Webhook) installed(ctx context.Context, tx *store.Tx, event github.Event) error {
	if count := len(event.Repositories); count > 0 && count <= maxNamedRepositories {
		return w.checkRepositories(ctx, tx, event.Repositories)
	}
	return w.checks.CheckInstallation(ctx, tx, event.Installation.ID, event.Installation.Account.Login)
}

func (w *Webhook) uninstalled(ctx context.Context, tx *store.Tx, event github.Event) error {
	return w.checks.Forget(ctx, tx, github.Repo{Owner: event.Installation.Account.Login})
}

func (w *Webhook) repositoriesChanged(ctx context.Context, tx *store.Tx, event github.Event) error {
	for _, repository := range event.RepositoriesRemoved {
		if err := w.checks.Forget(ctx, tx, repository.Repo()); err != nil {
			return err
		}
	}
	if len(event.RepositoriesAdded) > maxNamedRepositories {
		return w.installed(ctx, tx, event)
	}
	return w.checkRepositories(ctx, tx, event.RepositoriesAdded)
}

func (w *Webhook) checkRepositories(ctx context.Context, tx *store.Tx, repositories []github.Repository) error {
	for _, repository := range repositories {
		if err := w.checks.CheckRepo(ctx, tx, repository.Repo()); err != nil {
			return err
		}
	}
	return nil
}
