package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/store"
	"github.com/signalbox-dev/signalbox/internal/server"
)

func backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the server's state to a file, or restore it",
		Long: `Copy the server's state to a new file, as it was at one moment, while the server runs.

With --restore, fill a new data directory or an empty database from such a file. A backup of SQLite
restores into PostgreSQL, and the other way round. FILE may be - for standard output or input.`,
		Example: `  signalbox backup monday.backup --data-dir ./data
  signalbox backup --restore monday.backup --database postgres://signalbox@db/signalbox`,
		Args: cobra.ExactArgs(1),
	}
	sources := configFlags(command, "data-dir", "database")
	restoring := command.Flags().Bool("restore", false, "Read FILE instead of writing it")
	command.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := config.Read(sources())
		if err != nil {
			return exitWith(exitUsage, err)
		}
		run, done := backUp, "Backed up"
		if *restoring {
			run, done = restore, "Restored"
		}
		contents, err := run(cmd, server.StoreOptions(cfg), args[0])
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.ErrOrStderr(), "%s %d rows, as of %s.\n",
			done, contents.Rows, contents.Taken.Format(time.RFC3339))
		return err
	}
	return command
}

func backUp(cmd *cobra.Command, options store.Options, file string) (contents store.Contents, err error) {
	options.Inspect = true
	s, err := store.Open(cmd.Context(), options)
	if err != nil {
		return contents, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if file == "-" {
		return s.Backup(cmd.Context(), cmd.OutOrStdout())
	}
	return backUpToFile(cmd.Context(), s, file)
}

// backUpToFile gives the file its name last, so that half a backup never passes for a whole one.
func backUpToFile(ctx context.Context, s *store.Store, file string) (store.Contents, error) {
	if _, err := os.Lstat(file); err == nil {
		return store.Contents{}, fmt.Errorf("%s exists, and a backup overwrites nothing; name a new file", file)
	}
	partial, err := os.CreateTemp(filepath.Dir(file), ".signalbox-backup")
	if err != nil {
		return store.Contents{}, fmt.Errorf("write %s: %w; name a file in a directory that you can write",
			file, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	contents, err := s.Backup(ctx, partial)
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return contents, fmt.Errorf("write %s: %w", file, err)
	}
	return contents, os.Rename(partial.Name(), file)
}

func restore(cmd *cobra.Command, options store.Options, file string) (store.Contents, error) {
	from := cmd.InOrStdin()
	if file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return store.Contents{}, err
		}
		defer func() { _ = opened.Close() }()
		from = opened
	}
	contents, err := store.Restore(cmd.Context(), options, from)
	if err != nil {
		return contents, fmt.Errorf("restore %s: %w", file, err)
	}
	return contents, nil
}
