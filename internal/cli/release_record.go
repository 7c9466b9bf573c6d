package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/signalbox-dev/signalbox/internal/platform/apiclient"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

const (
	revisionImage = "image"
	revisionChart = "chart"
)

type recordFlags struct {
	writeFlags
	target                       string
	git, images, charts, others  []string
	author, branch, message, env string
	tags                         []string
	activate                     bool
}

func releaseRecordCommand() *cobra.Command {
	var f recordFlags
	command := &cobra.Command{
		Use:   "record TARGET",
		Short: "Record a release that another pipeline made",
		Long: `Record a release that another pipeline made.

Its name follows from the target and the revisions' names and ids, so recording it twice changes
nothing. A revision is named after its flag, unless its value starts with NAME=.`,
		Example: `  signalbox release record shop --git acme/shop@$GITHUB_SHA --activate \
    --image ghcr.io/acme/shop:1.4.0@sha256:9f86…
  signalbox release record -f release.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.record,
	}
	f.bind(command)
	flags := command.Flags()
	flags.StringVar(&f.target, "target", "", "the `TARGET`, if it is not the argument")
	flags.StringArrayVar(&f.git, "git", nil, "a commit, as `REPOSITORY@COMMIT`")
	flags.StringArrayVar(&f.images, "image", nil, "an image, as `REPOSITORY[:TAG][@DIGEST]`")
	flags.StringArrayVar(&f.charts, "chart", nil, "a chart, as `SOURCE@VERSION`")
	flags.StringArrayVar(&f.others, "revision", nil, "anything else, as `NAME=ID`")
	flags.StringVar(&f.author, "author", "", "who made the commit")
	flags.StringVar(&f.branch, "branch", "", "the commit's branch")
	flags.StringVar(&f.message, "message", "", "the commit's message")
	flags.StringVar(&f.env, "environment", "",
		"the GitHub environment whose deployments of the commit set active and healthy")
	flags.StringArrayVar(&f.tags, "tag", nil, "a `TAG` of the commit, such as its version")
	flags.BoolVar(&f.activate, "activate", false, "make it the active release too")
	return command
}

func (f *recordFlags) record(cmd *cobra.Command, args []string) error {
	releases, err := f.releases(cmd, args)
	if err != nil {
		return err
	}
	f.files = nil
	return f.applyThen(cmd, releases, func(client *apiclient.Client, result resource.Result) error {
		switch {
		case !f.activate:
			return nil
		case result.Status == resource.Staged:
			return fmt.Errorf("%s was not activated; run `signalbox release activate %[1]s` once it is approved", result.Name)
		}
		err := client.Act(cmd.Context(), result.Ref(), resource.VerbActivate, nil, new(resource.Release))
		if err != nil || f.output.isData() {
			return err
		}
		return printResults(cmd, false, result.Ref().Outcome("active"))
	})
}

func (f *recordFlags) releases(cmd *cobra.Command, args []string) ([]resource.Object, error) {
	revisions, err := f.revisions()
	target := cmp.Or(strings.Join(args, ""), f.target)
	switch {
	case err != nil:
		return nil, err
	case len(f.files) == 0 && (target == "" || len(revisions) == 0 || f.target != "" && f.target != target):
		return nil, usageErrorf("name one target and its revisions (--git, --image, --chart, --revision), or give -f FILE")
	case len(f.files) == 0:
		config := resource.ReleaseConfig{TargetName: target, Revisions: revisions}
		return []resource.Object{&resource.Release{Config: config}}, nil
	case target != "" || len(revisions) > 0:
		return nil, usageErrorf("give -f FILE, or a target and its revisions, not both")
	}
	objects, err := readResources(cmd.InOrStdin(), f.files)
	for _, object := range objects {
		if kind := resource.KindOf(object).Name; kind != resource.KindRelease {
			return nil, fmt.Errorf("a %s is not a Release; use `signalbox apply` for it", kind)
		}
	}
	return objects, err
}

// revisions gives the flags' metadata to the first, which is a commit if there is one.
func (f *recordFlags) revisions() (revisions resource.Revisions, err error) {
	for _, flag := range []struct {
		kind   string
		values []string
	}{{resource.RevisionGit, f.git}, {revisionImage, f.images}, {revisionChart, f.charts}, {"", f.others}} {
		for _, value := range flag.values {
			revision, valid := parseRevision(flag.kind, value)
			if !valid {
				name := cmp.Or(flag.kind, "revision")
				return nil, usageErrorf("--%s %q lacks a name, a source or an id; see --help for its form", name, value)
			}
			revisions = append(revisions, revision)
		}
	}
	if len(revisions) == 0 {
		return nil, nil
	}
	metadata := revisions[0].Metadata
	given := map[string]string{"author": f.author, "branch": f.branch, "message": f.message, "environment": f.env}
	for key, value := range given {
		if value != "" {
			metadata[key] = value
		}
	}
	if own, _ := metadata["tags"].([]string); len(f.tags) > 0 {
		metadata["tags"] = append(own, f.tags...)
	}
	return revisions, nil
}

// parseRevision reads [NAME=]SOURCE@ID; for an image SOURCE:TAG too, and with no type NAME=ID.
func parseRevision(kind, text string) (revision resource.Revision, valid bool) {
	name, value, named := strings.Cut(text, "=")
	if !named {
		name, value = kind, text
	}
	revision = resource.Revision{Name: name, Type: kind, Metadata: map[string]any{}}
	if kind == "" {
		revision.ID = value
		return revision, name != "" && value != ""
	}
	revision.Source = value
	// The @ of git@host:owner/name comes before a slash.
	if at := strings.LastIndex(value, "@"); at > strings.LastIndex(value, "/") {
		revision.Source, revision.ID = value[:at], value[at+1:]
	}
	colon := strings.LastIndex(revision.Source, ":")
	if kind == revisionImage && colon > strings.LastIndex(revision.Source, "/") {
		tag := revision.Source[colon+1:]
		revision.Source, revision.ID = revision.Source[:colon], cmp.Or(revision.ID, tag)
		revision.Metadata["tags"] = []string{tag}
	}
	return revision, name != "" && revision.Source != "" && revision.ID != "" && !strings.HasSuffix(value, "@")
}
