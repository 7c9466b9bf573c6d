package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/platform/slack"
	"github.com/signalbox-dev/signalbox/internal/resource"
	"github.com/signalbox-dev/signalbox/internal/server"
	"github.com/signalbox-dev/signalbox/internal/tracks"
)

func tracksCommands() []*cobra.Command {
	command := &cobra.Command{
		Use:   "tracks",
		Short: "Advance floating image tags by release age",
		Long: `Advance floating image tags (latest, standard, trailing) by release age.

All state is in the registry's tags, so these commands need no server. They use your
Docker login; on Docker Hub, removing a marker needs DOCKER_USERNAME and DOCKER_TOKEN.
Moves and failures go to Slack if SIGNALBOX_SLACK_WEBHOOK_URL is set, or
SIGNALBOX_SLACK_TOKEN and SIGNALBOX_SLACK_CHANNEL.

Exit codes: 0 success, even with nothing to do; 1 registry failure or drift; 2 usage error or refusal.`,
	}
	command.AddCommand(tracksPromoteCommand(), tracksAdminCommand(), tracksStateCommand())
	return []*cobra.Command{command}
}

// trackFlags are what all tracks commands share.
type trackFlags struct {
	repo, scheme, output string
	selected, today      string
	custom               []string
	defaults             []tracks.Track
	plainHTTP, apply     bool
	runURL               string
	set                  trackSetFlags
}

func (f *trackFlags) bind(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.repo, "repo", "", "repository: namespace/name on Docker Hub, or host/path")
	flags.StringVar(&f.scheme, "scheme", string(tracks.CalVer),
		"release tags: calver (YY.MM.DD-N) or semver (aged by image creation time)")
	flags.StringSliceVar(&f.custom, "track-days", nil, "your own tracks as `NAME=DAYS,...`, in place of the default three")
	flags.BoolVar(&f.plainHTTP, "plain-http", false, "allow a registry without TLS (always allowed on loopback)")
	flags.StringVarP(&f.output, "output", "o", "text", "text or json")
	flags.StringVar(&f.today, "today", "", "preview another day, as `YYYY-MM-DD`")
	f.defaults = resource.DefaultTracks()
}

// bindAges adds the flags of the commands that judge ages.
func (f *trackFlags) bindAges(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.selected, "tracks", "", "comma-separated tracks to consider (default all)")
	for i, track := range f.defaults {
		usage := "age in days at which a release reaches " + track.Name
		flags.IntVar(&f.defaults[i].Days, track.Name+"-days", track.Days, usage)
		command.MarkFlagsMutuallyExclusive("track-days", track.Name+"-days")
	}
}

// bindWrites adds the flags of the commands that change tags.
func (f *trackFlags) bindWrites(command *cobra.Command) {
	command.Flags().BoolVar(&f.apply, "apply", false, "change tags (the default is a dry run)")
	command.Flags().StringVar(&f.runURL, "run-url", "", "link for Slack messages (default: the GitHub Actions run)")
}

func (f *trackFlags) rules() (tracks.Rules, error) {
	rules := tracks.Rules{Scheme: tracks.Scheme(f.scheme), Tracks: f.defaults}
	if len(f.custom) > 0 {
		rules.Tracks = nil
	}
	for _, definition := range f.custom {
		name, age, _ := strings.Cut(definition, "=")
		days, err := strconv.Atoi(strings.TrimSpace(age))
		if err != nil {
			return tracks.Rules{}, usageErrorf("--track-days %q: write NAME=DAYS, such as stable=30", definition)
		}
		rules.Tracks = append(rules.Tracks, tracks.Track{Name: strings.TrimSpace(name), Days: days})
	}
	if err := rules.Validate(); err != nil {
		return tracks.Rules{}, exitWith(exitUsage, err)
	}
	return rules.Select(strings.Split(f.selected, ","))
}

func (f *trackFlags) now() (time.Time, error) {
	if f.today == "" {
		return time.Now(), nil
	}
	if f.apply {
		return time.Time{}, usageErrorf("--today only previews; it cannot be used with --apply")
	}
	day, err := tracks.ParseDay(f.today)
	if err != nil {
		return time.Time{}, usageErrorf("--today: %w", err)
	}
	return day.Noon(time.Local), nil
}

func (f *trackFlags) repository() (*oci.Repository, error) {
	if f.repo == "" {
		return nil, usageErrorf("--repo is required")
	}
	options := oci.Options{Keychain: true, AWS: true, Hub: server.DockerHubLogin()}
	if host, _, _ := strings.Cut(f.repo, "/"); f.plainHTTP {
		options.PlainHTTP = []string{host}
	}
	repository, err := oci.New(options).Repository(f.repo)
	if err != nil {
		return nil, usageErrorf("--repo: %w", err)
	}
	return repository, nil
}

// lines is where the line-by-line account goes: nowhere, if the output is JSON.
func (f *trackFlags) lines(cmd *cobra.Command) io.Writer {
	if f.output == "json" {
		return io.Discard
	}
	return cmd.OutOrStdout()
}

// runE adapts a command's body. Scripts expect refusals on standard output, bare, with exit code 2.
func (f *trackFlags) runE(body func(*cobra.Command) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if !slices.Contains([]string{"text", "table", "json"}, f.output) {
			return usageErrorf("unknown --output %q; use text or json", f.output)
		}
		err := body(cmd)
		var refusal tracks.Refusal
		if !errors.As(err, &refusal) {
			return err
		}
		if f.output == "json" {
			return exitWith(exitUsage, writeJSON(cmd.OutOrStdout(), map[string]tracks.Refusal{"refusal": refusal}))
		}
		_, _ = fmt.Fprintln(cmd.OutOrStdout(), refusal)
		return exitWith(exitUsage, nil)
	}
}

// tellSlack posts an outcome, if it is worth it. Slack's trouble is only a warning.
func (f *trackFlags) tellSlack(cmd *cobra.Command, outcome tracks.Outcome) {
	options := slack.Options{
		WebhookURL: os.Getenv("SIGNALBOX_SLACK_WEBHOOK_URL"), APIURL: os.Getenv("SIGNALBOX_SLACK_API_URL"),
		Token: os.Getenv("SIGNALBOX_SLACK_TOKEN"), Channel: os.Getenv("SIGNALBOX_SLACK_CHANNEL"),
	}
	client := slack.New(options)
	message, worthIt := outcome.Notice(f.repo, cmp.Or(f.runURL, actionsRunURL()))
	if !worthIt || !client.Enabled() {
		return
	}
	err := options.Validate()
	if err == nil {
		// An interrupted run is one that people should hear of.
		err = client.Deliver(context.WithoutCancel(cmd.Context()), message)
	}
	if err != nil {
		printTrackWarnings(cmd, "no message was sent: "+err.Error())
	}
}

func actionsRunURL() string {
	if os.Getenv("GITHUB_RUN_ID") == "" {
		return ""
	}
	server := cmp.Or(os.Getenv("GITHUB_SERVER_URL"), "https://github.com")
	return fmt.Sprintf("%s/%s/actions/runs/%s", server, os.Getenv("GITHUB_REPOSITORY"), os.Getenv("GITHUB_RUN_ID"))
}

func printTrackWarnings(cmd *cobra.Command, warnings ...string) {
	for _, warning := range warnings {
		_, _ = fmt.Fprintln(cmd.ErrOrStderr(), "warning:", warning)
	}
}

func writeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
