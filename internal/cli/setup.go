package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/handlers"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/platform/httpserver"
	"github.com/signalbox-dev/signalbox/internal/server/setup"
	"github.com/signalbox-dev/signalbox/internal/server/web"
	"github.com/signalbox-dev/signalbox/internal/text/escape"
)

type setupFlags struct {
	publicURL, githubURL, organization, name, config, listen, code string
	public                                                         bool
}

func setupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "setup --public-url URL [--org NAME]",
		Short: "Register the GitHub App and write the server's configuration",
		Long: `Register the GitHub App and write the server's configuration.

It prints an address to open in your browser, where GitHub asks you to confirm. It then writes the
configuration and the App's private key, readable by you alone. It overwrites nothing.`,
		Example: `  signalbox setup --public-url https://signalbox.example.com --org acme
  signalbox setup --public-url https://signalbox.example.com --org acme --github-url https://github.example.com`,
		Args: cobra.NoArgs,
	}
	var f setupFlags
	flags := command.Flags()
	flags.StringVar(&f.publicURL, "public-url", "", "The `URL` at which people and GitHub will reach the server")
	flags.StringVar(&f.githubURL, "github-url", "", "The `URL` of GitHub Enterprise Server; empty for github.com")
	flags.StringVar(&f.organization, "org", "",
		"The `NAME` of the organisation that will own the App; by default you will")
	flags.StringVar(&f.name, "name", "", "The App's `NAME`, which GitHub lets you change; by default signalbox-ORG")
	flags.BoolVar(&f.public, "public", false, "Let other accounts than the owner install the App")
	flags.StringVar(&f.config, "config", "signalbox.yaml", "The new `FILE` to write; the key goes beside it")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:0", "The `ADDR` at which to wait for the browser")
	flags.StringVar(&f.code, "code", "",
		"Finish an earlier run, with the `CODE` or the whole address at which the browser stopped")
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		registration, err := f.setup()
		if err != nil {
			return exitWith(exitUsage, err)
		}
		if err := registration.Files.Prepare(); err != nil {
			return err
		}
		result, err := f.register(cmd, registration)
		if err != nil {
			return err
		}
		return writeNextSteps(cmd.OutOrStdout(), result)
	}
	return command
}

func (f setupFlags) setup() (setup.Setup, error) {
	// The server's own rules decide now, while a mistake costs nothing.
	cfg, err := config.Load(config.Sources{Flags: map[string][]string{
		"public-url": {cmp.Or(f.publicURL, os.Getenv("SIGNALBOX_PUBLIC_URL"))},
		"github-url": {cmp.Or(f.githubURL, os.Getenv("SIGNALBOX_GITHUB_URL"))},
	}})
	switch {
	case err != nil:
		return setup.Setup{}, err
	case cfg.PublicURL == "":
		return setup.Setup{}, usageErrorf("GitHub has to know where to send events; " +
			"pass --public-url with the server's address, such as https://signalbox.example.com")
	case strings.ContainsAny(cfg.PublicURL, "?#") || strings.Count(cfg.PublicURL, "/") > len("//"):
		return setup.Setup{}, usageErrorf("the pages are served at the root of a host; " +
			"write --public-url with no path, such as https://signalbox.example.com")
	case strings.ContainsAny(f.organization, "/:@ "):
		return setup.Setup{}, usageErrorf("--org is %q; write the organisation's name alone, such as acme", f.organization)
	}
	registrar, err := github.NewRegistrar(cfg.GitHub.URL)
	if err != nil {
		return setup.Setup{}, err
	}
	if registrar.WebURL() != "https://github.com" {
		registrar.Token = os.Getenv(setup.TokenVariable)
	}
	manifest, err := setup.AppManifest()
	// An App's name is unique on its GitHub.
	manifest.Name = cmp.Or(f.name, strings.TrimSuffix(manifest.Name+"-"+f.organization, "-"))
	manifest.Public = manifest.Public || f.public
	return setup.Setup{
		GitHub: registrar, GitHubURL: cfg.GitHub.URL, Organization: f.organization,
		Manifest: manifest, Files: setup.FilesFor(f.config),
		Server: setup.Addresses{
			Home: cfg.PublicURL, Webhook: cfg.PublicURL + handlers.Path, SignIn: cfg.PublicURL + web.CallbackPath,
		},
	}, err
}

func (f setupFlags) register(cmd *cobra.Command, registration setup.Setup) (setup.Result, error) {
	if cmd.Flags().Changed("code") {
		return registration.Finish(cmd.Context(), f.code)
	}
	listener, err := httpserver.Listen(cmd.Context(), f.listen, "--listen")
	if err != nil {
		return setup.Result{}, err
	}
	return registration.Serve(cmd.Context(), listener, func(address string) {
		_, _ = fmt.Fprintf(cmd.OutOrStdout(), "Open this in a browser that is signed in to %s:\n\n  %s\n\n",
			registration.GitHub.WebURL(), address)
	})
}

func writeNextSteps(out io.Writer, result setup.Result) error {
	text := fmt.Sprintf("Registered %s (App ID %d). "+
		"These files hold its secrets, so keep them out of git:\n  %s\n  %s\n\n",
		escape.Line(result.App.Name), result.ID, result.Files.Config, result.Files.Key)
	for _, note := range result.Notes {
		text += note + "\n\n"
	}
	text += fmt.Sprintf(`Next:
  1. Install it on your GitOps repositories and on each cluster's policy repository:
     %s
  2. signalbox doctor --config %[2]s
  3. signalbox serve --config %[2]s
`, escape.Line(result.App.InstallURL()), result.Files.Config)
	_, err := io.WriteString(out, text)
	return err
}
