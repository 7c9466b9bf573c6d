package resource

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/text/lazy"
	"github.com/signalbox-dev/signalbox/internal/text/phrase"
)

// maxProblems keeps the error about a thoroughly wrong document readable.
const maxProblems = 20

// Problems collects what is wrong with an object. Fields are dotted paths, such as "spec.rules[0].verbs".
type Problems struct {
	found []string
	count int
}

// Addf records a problem with a field. Say how to mend it.
func (p *Problems) Addf(field, format string, args ...any) {
	if p.count++; p.count <= maxProblems {
		p.found = append(p.found, field+": "+fmt.Sprintf(format, args...))
	}
}

// Required records a problem if value is empty, and reports whether it is set.
func (p *Problems) Required(field, value string) bool {
	if value == "" {
		p.Addf(field, "is required")
	}
	return value != ""
}

// OneOf records a problem unless value is among those allowed.
func (p *Problems) OneOf(field, value string, allowed ...string) {
	if !slices.Contains(allowed, value) {
		p.Addf(field, "%q is not one of %s", value, strings.Join(allowed, ", "))
	}
}

// Name records a problem unless value can be a resource's name.
func (p *Problems) Name(field, value string) {
	if p.Required(field, value) && (len(value) > 253 || !dnsSubdomain().MatchString(value)) {
		p.Addf(field,
			"%q is not a name; use up to 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end", value)
	}
}

// Namespace records a problem unless value can be a namespace.
func (p *Problems) Namespace(field, value string) {
	if len(value) > 63 || strings.Contains(value, ".") || !dnsSubdomain().MatchString(value) {
		p.Addf(field,
			"%q is not a namespace; use up to 63 lower-case letters, digits and '-', with a letter or digit at each end", value)
	}
}

// Repository records a problem unless value is a GitHub repository's "owner/name".
func (p *Problems) Repository(field, value string) {
	_, name, _ := strings.Cut(value, "/")
	if p.Required(field, value) && (!repositoryName().MatchString(value) || name == "." || name == "..") {
		p.Addf(field, "%q is not a GitHub repository; write it as owner/name", value)
	}
}

// Err returns the problems as one error, or nil.
func (p *Problems) Err() error {
	if p.count == 0 {
		return nil
	}
	message := strings.Join(p.found, "; ")
	if p.count > maxProblems {
		message += "; " + phrase.AndMore(p.count-maxProblems)
	}
	return errors.New(message)
}

var (
	dnsSubdomain   = lazy.Regexp(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
	repositoryName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9_-]{0,38}/[A-Za-z0-9._-]{1,100}$`)
	labelText      = lazy.Regexp(`^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`)
)
