package resource

import "strings"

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
	case r.Type != "image" && r.Type != "container_image":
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
