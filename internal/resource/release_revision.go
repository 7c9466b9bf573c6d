package resource

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

const (
	maxRevisions    = 10
	maxRevisionText = 512
)

// RevisionGit is the type of a commit. Other types, such as image and chart, are only recorded.
const RevisionGit = "git"

// Revisions are the parts of a release. They are read from a list or from a map by name, and written as a list.
type Revisions []Revision

// Revision is one part of a release: a commit, an image or a chart.
type Revision struct {
	Name string `json:"name,omitempty"`
	// ID is a commit, a digest or a version.
	ID string `json:"id"`
	// Source is where it comes from, such as a repository.
	Source string `json:"source,omitempty"`
	// Type is git, image, chart or a word of your own.
	Type string `json:"type,omitempty"`
	// Metadata holds what else is known, such as author, branch, message and a list of tags.
	Metadata map[string]any `json:"metadata,omitempty"`
}

// UnmarshalJSON reads either form, and refuses unknown fields.
func (r *Revisions) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return explainRevisions(decoder.Decode((*[]Revision)(r)))
	}
	var byName map[string]Revision
	if err := decoder.Decode(&byName); err != nil {
		return explainRevisions(err)
	}
	*r = nil
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		revision := byName[name]
		if revision.Name != "" && revision.Name != name {
			return fmt.Errorf("the revision under %q calls itself %q; leave its name out", name, revision.Name)
		}
		revision.Name = name
		*r = append(*r, revision)
	}
	return nil
}

func explainRevisions(err error) error {
	var mistyped *json.UnmarshalTypeError
	switch {
	case err == nil:
		return nil
	case !errors.As(err, &mistyped):
		return fmt.Errorf("%s; a revision has name, id, source, type and metadata", strings.TrimPrefix(err.Error(), "json: "))
	case mistyped.Field == "":
		return errors.New("revisions must be a list or a map by name, each entry with an id")
	case mistyped.Field == "metadata":
		return errors.New("a revision's metadata must be a map")
	}
	return fmt.Errorf("a revision's %s must be text; put it in quotes", mistyped.Field)
}

func (r Revisions) sorted() Revisions {
	return slices.SortedStableFunc(slices.Values(r), func(a, b Revision) int { return strings.Compare(a.Name, b.Name) })
}

// Named returns the revision of a name.
func (r Revisions) Named(name string) (Revision, bool) {
	i := slices.IndexFunc(r, func(revision Revision) bool { return revision.Name == name })
	if i < 0 {
		return Revision{}, false
	}
	return r[i], true
}

// validate expects the revisions sorted.
func (r Revisions) validate(problems *Problems) {
	if len(r) == 0 || len(r) > maxRevisions {
		problems.Addf("config.revisions", "needs 1 to %d revisions", maxRevisions)
		return
	}
	for i, revision := range r {
		field := fmt.Sprintf("config.revisions[%s]", revision.Name)
		if problems.Required(field+".name", revision.Name) && i > 0 && r[i-1].Name == revision.Name {
			problems.Addf(field, "is there twice; give each revision a name of its own")
		}
		problems.Required(field+".id", strings.TrimSpace(revision.ID))
		for _, text := range []string{revision.Name, revision.ID, revision.Source, revision.Type} {
			if len(text) > maxRevisionText || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
				problems.Addf(field, "name, id, source and type must each be one line of up to %d bytes", maxRevisionText)
			}
		}
		if source, err := url.Parse(revision.Source); err == nil {
			if _, secret := source.User.Password(); secret {
				problems.Addf(field+".source", "holds a password; take the credentials out of the address")
			}
		}
		tags, listed := revision.Metadata["tags"].([]any)
		if revision.Metadata["tags"] != nil && (!listed || len(tags) != len(revision.Tags())) {
			problems.Addf(field+".metadata.tags", `must be a list of texts, such as ["v1.2", "stable"]`)
		}
	}
}

// Tags lists the tags in the revision's metadata.
func (r Revision) Tags() []string {
	var tags []string
	listed, _ := r.Metadata["tags"].([]any)
	for _, tag := range listed {
		if text, ok := tag.(string); ok {
			tags = append(tags, text)
		}
	}
	return tags
}

// Repository gives "owner/name" for a git revision whose source ends in that, and otherwise nothing.
func (r Revision) Repository() string {
	if r.Type != RevisionGit && r.Type != "github" {
		return ""
	}
	parts := strings.FieldsFunc(strings.TrimSuffix(r.Source, ".git"), func(r rune) bool { return r == '/' || r == ':' })
	name := strings.Join(parts[max(len(parts)-2, 0):], "/")
	if !repositoryName().MatchString(name) {
		return ""
	}
	return name
}
