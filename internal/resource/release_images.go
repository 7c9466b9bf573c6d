package resource

import (
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// Needs names the release's images. Anything may be recorded as a source; the ledger and rollbacks
// ask for a grant before they go there.
func (r *Release) Needs() Needs {
	var needs Needs
	for _, revision := range r.Config.Revisions {
		needs.Images = append(needs.Images, revision.image())
	}
	return needs
}

// image returns where a revision of type image is pulled from, or nothing if it does not say.
func (r Revision) image() string {
	switch source := strings.TrimPrefix(r.Source, "oci://"); {
	case !r.IsImage():
		return ""
	case strings.ContainsAny(r.ID, "/@"):
		return r.ID
	case source == "":
		return ""
	case strings.Contains(r.ID, ":"):
		return source + "@" + r.ID
	default:
		return source + ":" + r.ID
	}
}

// RepositoryOfImage returns the "host/path" of an image's name.
func RepositoryOfImage(image string) (string, error) {
	if at := strings.LastIndex(image, "@"); at > strings.LastIndex(image, "/") {
		image = image[:at]
	}
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		image = image[:colon]
	}
	return ImageRepository(image)
}

// Image is what a release says of one of its images. Any part may be missing.
type Image struct {
	// Repository is "host/path".
	Repository string `json:"repository,omitempty"`
	Digest     string `json:"digest,omitempty"`
	// Tags are names that it was given.
	Tags []string `json:"tags,omitempty"`
}

// String returns a name by which the image can be pulled.
func (i Image) String() string {
	name := i.Repository
	if len(i.Tags) > 0 {
		name += ":" + i.Tags[0]
	}
	if i.Digest != "" {
		name += "@" + i.Digest
	}
	return name
}

var imageDigest = lazy.Regexp(`sha(?:256|512):[0-9a-f]+$`)

// IsImage reports whether the revision is a container image.
func (r Revision) IsImage() bool { return r.Type == "image" || r.Type == "container_image" }

// Image takes the revision apart as that of an image, whose id is a tag, a digest or a whole name.
func (r Revision) Image() Image {
	image := Image{Digest: imageDigest().FindString(r.ID)}
	name, tag := strings.TrimPrefix(r.Source, "oci://"), strings.TrimSuffix(strings.TrimSuffix(r.ID, image.Digest), "@")
	if colon := strings.LastIndex(tag, ":"); colon > strings.LastIndex(tag, "/") {
		name, tag = tag[:colon], tag[colon+1:]
	} else if strings.Contains(tag, "/") {
		name, tag = tag, ""
	}
	image.Repository, _ = RepositoryOfImage(name) // Anything may be recorded as a source.
	for _, tag := range append([]string{tag}, r.Tags()...) {
		if tag != "" && !slices.Contains(image.Tags, tag) {
			image.Tags = append(image.Tags, tag)
		}
	}
	return image
}
