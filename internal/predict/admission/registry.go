package admission

import "strings"

// Part is a part of a repository in a registry, named as in its URLs.
type Part string

// The parts that can be asked for.
const (
	Manifests Part = "manifests"
	Blobs     Part = "blobs"
	Referrers Part = "referrers"
)

// Question is something to look up in a registry. A judge asks none itself: it says which it needs, and
// is given the batch again with the answers.
type Question struct {
	// Repository is "host/path", with Docker Hub as docker.io.
	Repository string `json:"repository"`
	Part       Part   `json:"part"`
	// Name is a tag or a digest.
	Name string `json:"name"`
	// Brief asks only whether there is such a manifest, and for its digest and type.
	Brief bool `json:"brief,omitempty"`
}

// Host is that of the question's registry.
func (q Question) Host() string {
	host, _, _ := strings.Cut(q.Repository, "/")
	return host
}

// IsByDigest reports whether the name is a digest.
func (q Question) IsByDigest() bool { return strings.Contains(q.Name, ":") }

// Presence is what became of a question.
type Presence string

// The presences. The zero value is that of a question that nobody is to ask.
const (
	Present Presence = "present"
	// Absent is said by a registry to a caller who may read the repository.
	Absent Presence = "absent"
	// Unanswered is a refused login, a rate limit or an outage.
	Unanswered Presence = "unanswered"
	// Unlisted is in a repository that the operator does not let this caller look at.
	Unlisted Presence = "unlisted"
)

// Reply is the answer to a question.
type Reply struct {
	Question
	Presence Presence `json:"presence,omitempty"`
	// Why says why it is neither present nor absent, if that is worth saying.
	Why       string `json:"why,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
	Digest    string `json:"digest,omitempty"`
	Data      []byte `json:"data,omitempty"`
}

// IsKnown reports whether the registry has said what it holds.
func (r Reply) IsKnown() bool { return r.Presence == Present || r.Presence == Absent }

// Pull is an image that a sync adds to a pod, as the mutators leave it.
type Pull struct {
	// Object is the index, among the batch's, of the pod or its workload. Field is the image's place in that,
	// and empty for a container that a mutator adds.
	Object int    `json:"object"`
	Field  string `json:"field,omitempty"`
	Image  string `json:"image"`
	// Step is the stage that sends the object.
	Step string `json:"step,omitempty"`
	// Platforms are those that the pod may run on. It is empty if the pod does not choose.
	Platforms []Platform `json:"platforms,omitempty"`
	// Doubtful says that the image's absence is only worth a warning, and Doubt may say why.
	Doubtful bool   `json:"doubtful,omitempty"`
	Doubt    string `json:"doubt,omitempty"`
}

// Platform is a kind of node. An empty field stands for any.
type Platform struct {
	OS           string `json:"os,omitempty"`
	Architecture string `json:"architecture,omitempty"`
}
