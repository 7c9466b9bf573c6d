package doctor

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/config"
	"github.com/signalbox-dev/signalbox/internal/platform/github"
	"github.com/signalbox-dev/signalbox/internal/server/setup"
	"github.com/signalbox-dev/signalbox/internal/text/sorted"
)

const (
	key           topic = "key"
	permissions   topic = "permissions"
	events        topic = "events"
	webhook       topic = "webhook"
	signIn        topic = "sign-in"
	installations topic = "installation"
)

// app is the App, once GitHub has accepted a key of it.
type app struct {
	client *github.App
	github.Identity
}

func (a app) settingsURL() string { return a.SettingsURL(a.client.WebURL()) }

func (d Doctor) checkGitHub(ctx context.Context, used usage) []Finding {
	if !d.Config.GitHub.Enabled() {
		return []Finding{key.warn("no GitHub App is configured, so the server is an API alone").
			mend("pass the server's --config, or register an App with `signalbox setup`")}
	}
	a, findings := checkKeys(ctx, d.Config.GitHub)
	if a == nil {
		return append(findings, installations.skip("permissions, installations and policies need a key that works"))
	}
	manifest, err := setup.AppManifest()
	if err != nil {
		return append(findings, permissions.failWith(err, "build signalbox again"))
	}
	wanted := needsOf(manifest, used)
	findings = append(findings, wanted.checkPermissions(*a), wanted.checkEvents(*a), a.checkSignIn(d.Config.GitHub))
	findings = append(findings, d.checkWebhook(ctx, *a)...)
	working, installed := a.checkInstallations(ctx, wanted)
	findings = append(findings, installed...)
	if len(working) == 0 {
		return append(findings, policies.skip("policies and projects need an installation that works"))
	}
	projects := probeEach(ctx, sorted.Distinct(used.projects), a.checkProject)
	return slices.Concat(findings, d.checkPolicies(ctx, *a, working), projects)
}

// checkKeys tries each key by itself. While one works, another that GitHub refuses is only a
// warning, since the server passes over it.
func checkKeys(ctx context.Context, settings config.GitHub) (working *app, findings []Finding) {
	keys, err := settings.PrivateKeys()
	if err != nil {
		return nil, []Finding{key.failWith(err, "let this user read the file that github.privateKeyFile names")}
	}
	names := append(slices.Clone(settings.PrivateKeyFile), "github.privateKey")
	var refused []int
	for i, text := range keys {
		client, err := github.NewApp(github.Config{URL: settings.URL, AppID: settings.AppID, PrivateKeys: [][]byte{text}})
		if err != nil {
			findings = append(findings, key.failWith(fmt.Errorf("%s: %w", names[i], err), "correct github.url"))
			continue
		}
		identity, err := client.Identity(ctx)
		switch status := github.Status(err); {
		case err == nil:
			working = &app{client, identity}
			accepted := key.ok("%s accepts %s as %s (App ID %d)", client.WebURL(), names[i], identity.Slug, settings.AppID)
			findings = append(findings, accepted)
		case status == http.StatusUnauthorized:
			refused = append(refused, len(findings))
			findings = append(findings, key.fail("%s is refused: %v", names[i], err).
				mend("check github.appID and this machine's clock, or generate a new key on the App's settings page"))
		case status == http.StatusNotFound:
			findings = append(findings, key.fail("%s knows no App with the ID %d", client.WebURL(), settings.AppID).
				mend("correct github.appID or github.url"))
		default:
			findings = append(findings, key.unanswered(err))
		}
	}
	for _, i := range refused {
		if working != nil {
			findings[i] = key.warn("%s", findings[i].Message).mend("take it out of the configuration, since another key works")
		}
	}
	return working, findings
}

// unanswered is the finding for an error that says nothing of our side.
func (t topic) unanswered(err error) Finding {
	return t.fail("%v", err).mend("check github.url and that this machine reaches it, and try again")
}

func (a app) checkSignIn(settings config.GitHub) Finding {
	switch {
	case settings.ClientID == "":
		return signIn.skip("github.clientID is not set, so the pages take only tokens")
	case a.ClientID == "":
		return signIn.skip("this GitHub does not tell an App's client ID")
	case a.ClientID != settings.ClientID:
		return signIn.fail("github.clientID is not that of %s", a.Slug).
			mend("set it to %s, with a client secret from %s", a.ClientID, a.settingsURL())
	}
	return signIn.ok("github.clientID is the App's; only signing in can try its secret")
}

func (d Doctor) checkWebhook(ctx context.Context, a app) []Finding {
	wanted := d.Config.PublicURL + d.WebhookPath
	hook, err := a.client.Webhook(ctx)
	// A query or a user's name in the address may be a relay's secret.
	address, _, _ := strings.Cut(hook.URL, "?")
	address = address[strings.LastIndex(address, "@")+1:]
	finding := webhook.ok("events go to %s", address)
	switch {
	case err != nil && !github.IsNotFound(err):
		return []Finding{webhook.unanswered(err)}
	case hook.URL == "":
		return []Finding{
			webhook.warn("the App has no webhook, so only the sweep finds pull requests").
				mend("activate it, with the URL %s, at %s", wanted, a.settingsURL()),
		}
	case hook.Secret == "":
		finding = webhook.fail("GitHub does not sign deliveries, so the server refuses them").
			mend("copy github.webhookSecret to %s", a.settingsURL())
	case d.Config.PublicURL != "" && address != wanted:
		finding = webhook.warn("events go to %s, not to %s", address, wanted).
			mend("unless a relay passes them on, correct publicURL or the webhook's URL at %s", a.settingsURL())
	}
	return []Finding{finding, a.checkLastDelivery(ctx)}
}

// checkLastDelivery is the only way to tell whether GitHub reaches the server, and with which secret.
func (a app) checkLastDelivery(ctx context.Context) Finding {
	deliveries, err := a.client.Deliveries(ctx, time.Time{}, 1)
	if err != nil {
		return webhook.unanswered(err)
	}
	if len(deliveries) == 0 {
		return webhook.skip("GitHub has sent nothing lately, so the webhook's secret is untried")
	}
	last := deliveries[0]
	name := fmt.Sprintf("the last delivery (%s, %s)", last.Event, last.DeliveredAt.UTC().Format(time.RFC3339))
	switch {
	case last.Accepted():
		return webhook.ok("%s was accepted", name)
	case last.StatusCode == http.StatusUnauthorized:
		return webhook.fail("%s was refused with 401", name).
			mend("make github.webhookSecret equal the secret at %s, and let no proxy ask GitHub to sign in", a.settingsURL())
	}
	answer := "got no answer"
	if last.StatusCode != 0 {
		answer = fmt.Sprintf("was answered with %d", last.StatusCode)
	}
	return webhook.warn("%s %s", name, answer).
		mend("start the server where GitHub can reach it; it then asks for what it missed")
}

func (a app) checkInstallations(ctx context.Context, wanted needs) (working []github.Installation, findings []Finding) {
	all, err := a.client.Installations(ctx)
	if err != nil {
		return nil, []Finding{installations.unanswered(err)}
	}
	if len(all) == 0 {
		return nil, []Finding{installations.fail("no account has installed the App").mend("install it at %s", a.InstallURL())}
	}
	for _, installation := range all {
		account := installation.Account.Login
		if installation.SuspendedAt != "" {
			findings = append(findings, installations.fail("%s has suspended the App", account).
				mend("unsuspend it at %s", installation.URL))
			continue
		}
		working = append(working, installation)
		// What the App itself lacks has been reported, and no account could accept it.
		missing, status := wanted.lacking(func(one github.Permissions) bool {
			applies := one["members"] == "" || installation.Account.Type == "Organization"
			return applies && a.Permissions.Covers(one) && !installation.Permissions.Covers(one)
		})
		if status == OK {
			findings = append(findings, installations.ok("installed on %s", account))
		} else {
			findings = append(findings, installations.find(status, "%s has not accepted %s", account, missing).
				mend("accept the App's request at %s", installation.URL))
		}
	}
	return working, findings
}

func (a app) checkProject(ctx context.Context, repository string) Finding {
	repo, err := github.ParseRepo(repository)
	if err != nil {
		return installations.failWith(err, "correct the Project")
	}
	switch _, err = a.client.Installation(ctx, repo); {
	case err == nil:
		return installations.ok("installed on the project %s", repo)
	case github.Temporary(err):
		return installations.unanswered(err)
	}
	return a.notInstalled(installations, "a Project", repo)
}

func (a app) notInstalled(t topic, user string, repo github.Repo) Finding {
	finding := t.fail("%s needs %s, where the App is not installed, or which does not exist", user, repo)
	finding.absent = true
	return finding.mend("give the App that repository at %s, or correct its name", a.InstallURL())
}
