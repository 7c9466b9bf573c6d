package resource_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

func TestAccessKindsRefuseWhatIsMistypedOrMeansNothing(t *testing.T) {
	const binding = "RoleBinding|roleRef: {name: r}, subjects: "
	for document, want := range map[string]string{
		"Role|rules: [{verbs: [apply, list], kinds: [projects, Repository]}]": "",
		"Role|rules: [{verbs: [watch], kinds: [Project]}]":                    `"watch" is unknown`,
		binding + "[{kind: GitHubUser, name: a}]":                             `"GitHubUser" is not one of`,
		"Role|rules: [{verbs: [craete], kinds: [Project]}]":                   `"craete" is unknown`,
		"Role|rules: [{verbs: [get], kinds: [Projekt]}]":                      `"Projekt" is unknown`,
		"Role|rules: [{kinds: [Project]}]":                                    "spec.rules[0].verbs: needs",
		"Role|rules: [{verbs: [get], kinds: [Project], names: []}]":           "names: is empty",
		binding + "[]":                                                                                                  "spec.subjects: is required",
		binding + "[{kind: Admin}]":                                                                                     `"Admin" is not one of`,
		binding + "[{kind: System, name: train}]":                                                                       `"System" is not one of`,
		binding + "[{kind: Team, name: platform}]":                                                                      "org/slug",
		binding + "[{kind: User, name: a, ref: refs/heads/main}]":                                                       "only for GitHubActions",
		binding + "[{kind: GitHubActions, name: acme/web, ref: main}]":                                                  "not a full ref",
		binding + "[{kind: GitHubActions, name: 'acme/*'}]":                                                             "not a GitHub repository",
		binding + "[{kind: GitHubActions, repository: acme/web, ref: '*'}]":                                             "",
		binding + "[{kind: GitHubActions, name: acme/web}]":                                                             "ref: is required",
		binding + "[{kind: GitHubActions, name: acme/web, environment: live}]":                                          "",
		"ApprovalPolicy|kinds: [Role], approvers: [{kind: GitHubActions, name: a/b}]":                                   "ref: is required",
		"ApprovalPolicy|kinds: [Approval]":                                                                              `"Approval" is unknown`,
		"ApprovalPolicy|kinds: [Role], verbs: [get]":                                                                    `"get" is unknown`,
		"ApprovalPolicy|kinds: [Role], requiredApprovals: 0":                                                            "must be from 1",
		"ApprovalPolicy|kinds: [Role], approvers: []":                                                                   "fewer than",
		"ApprovalPolicy|kinds: [Role], namespaces: [Prod]":                                                              "not a namespace",
		"ApprovalPolicy|kinds: [Role], requiredApprovals: 2, approvers: [{kind: User, name: a}, {kind: User, name: A}]": "names 1, fewer than the 2",
	} {
		kind, spec, _ := strings.Cut(document, "|")
		objects, err := resource.Decode("f", []byte(header+"kind: "+kind+"\nmetadata: {name: x}\nspec: {"+spec+"}"))
		if err != nil {
			t.Fatal(err)
		}
		resource.SetDefaults(objects[0])
		if err := resource.Validate(objects[0], nil); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", document, err, want)
		}
	}
}

func TestIdentifyNamesADocumentAsApplyingWould(t *testing.T) {
	for text, want := range map[string]string{
		"metadata: {name: web-1234567}": "web-1234567",
		"metadata: {name: any}\nconfig: {targetName: test-target, revisions: {application: {id: abc123}}}": "test-target-3978d50",
	} {
		objects, err := resource.Decode("f", []byte(header+"kind: Release\n"+text))
		if err != nil {
			t.Fatal(err)
		}
		if got := resource.Identify(objects[0]); got.Name != want || got.Namespace != resource.DefaultNamespace {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAReleaseNamesItsImages(t *testing.T) {
	release := &resource.Release{Config: resource.ReleaseConfig{Revisions: resource.Revisions{
		{Type: "image", Source: "ghcr.io/acme/web", ID: "sha256:ab"}, {Type: "container_image", Source: "oci://host:5000/web", ID: "1.2"},
		{Type: "image", ID: "acme/web:1@sha256:ab"}, {Type: "image", ID: "sha256:ab"}, {Type: "git", Source: "github.com/acme/web", ID: "ab"},
	}}}
	var got []string
	for _, image := range resource.NeedsOf(release).Images {
		repository, _ := resource.RepositoryOfImage(image)
		got = append(got, image+" in "+repository)
	}
	const want = "ghcr.io/acme/web@sha256:ab in ghcr.io/acme/web, host:5000/web:1.2 in host:5000/web, acme/web:1@sha256:ab in docker.io/acme/web"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %v", got)
	}
}

func FuzzMatches(f *testing.F) {
	for _, seed := range [][2]string{{"a*b*c", "abbc"}, {"a*a", "a"}, {"*", ""}, {"web-*", "web"}, {"*ab*ab", "abab"}, {"a.c", "abc"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		oracle, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		if err == nil && utf8.ValidString(name) && resource.Matches(pattern, name) != oracle.MatchString(name) {
			t.Errorf("Matches(%q, %q) is wrong", pattern, name)
		}
	})
}

// What these parsers accept, they read back the same from its printed form.
func FuzzSmallParsers(f *testing.F) {
	for _, seed := range []string{"30d", "1h30m", "-1s", "admin", "ci", "user:a", "serviceaccount:a/b", "githubactions:a/b@refs/heads/c#d", "a=b,!c", "YS9i"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if duration, err := resource.ParseDuration(text); err == nil {
			if again, _ := resource.ParseDuration(duration.String()); again != duration {
				t.Errorf("the duration %s became %s", duration, again)
			}
		}
		if subject, err := resource.ParseSubject(text, "default"); err == nil && subject.Name != "" {
			if again, _ := resource.ParseSubject(subject.String(), "other"); again.String() != subject.String() {
				t.Errorf("the subject %s became %s", subject, again)
			}
		}
		if after, err := resource.ParseContinue(text); err == nil && text != "" {
			page := resource.PageOf([]resource.Object{&resource.Role{Header: resource.Named(after.Namespace, after.Name)}, nil}, 1)
			if again, _ := resource.ParseContinue(page.Continue); again != after {
				t.Errorf("the place %s became %s", after, again)
			}
		}
	})
}
