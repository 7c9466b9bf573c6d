package images

import (
	_ "crypto/sha256" // A digest is valid only if its algorithm is linked.
	_ "crypto/sha512"
	"net/url"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/signalbox-dev/signalbox/internal/predict/admission"
	"github.com/signalbox-dev/signalbox/internal/text/lazy"
)

// questionFor reads an image's name as the kubelet does, and returns the question whether it exists.
func questionFor(image string) (admission.Question, error) {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return admission.Question{}, err
	}
	question := admission.Question{Repository: named.Name(), Part: admission.Manifests, Brief: true}
	switch typed := named.(type) {
	case reference.Digested:
		question.Name = typed.Digest().String()
	case reference.Tagged:
		question.Name = typed.Tag()
	}
	return question, nil
}

// isWellFormed reports whether a question names one thing in one repository, and so no other URL.
func isWellFormed(question admission.Question) bool {
	separator := ":"
	if question.IsByDigest() {
		separator = "@"
	}
	parsed, err := questionFor(question.Repository + separator + question.Name)
	hasPart := question.Part == admission.Manifests ||
		question.IsByDigest() && (question.Part == admission.Blobs || question.Part == admission.Referrers)
	return err == nil && hasPart && parsed.Repository == question.Repository && parsed.Name == question.Name
}

// injected is the image by which a pod asks Istio's webhook for its proxy.
const injected = "auto"

// placeholder finds what envsubst, a template, sed, ko or a vault plugin is yet to replace.
var placeholder = lazy.Regexp(strings.Join([]string{
	`\$[{(A-Za-z_]`, `\{\{`, `#\{`, `<[^<>]+>`, `%[A-Z_]+%`, `@[A-Z_]+@`, `__[A-Z][A-Z_]*__`, `^ko://`,
	`^[A-Z][A-Z_]+$`, `(^|[/:])[A-Z]+(_[A-Z]+)+($|[/:])`, `(?i:(^|[/:])(placeholder|replace-?me|change-?me)$)`,
}, "|"))

// isPlaceholder leaves out what Go's templates print for a value that is missing.
func isPlaceholder(image string) bool {
	return placeholder().MatchString(strings.NewReplacer("<nil>", "", "<no value>", "").Replace(image))
}

// isExample reports whether a host is among those that RFC 2606 keeps from ever having a registry.
func isExample(host string) bool {
	name := "." + strings.ToLower((&url.URL{Host: host}).Hostname())
	isUnder := func(domain string) bool { return strings.HasSuffix(name, domain) }
	return slices.ContainsFunc([]string{".example", ".invalid", ".example.com", ".example.net", ".example.org"}, isUnder)
}
