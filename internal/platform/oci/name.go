package oci

import (
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// SameRepository reports whether two names are spellings of one repository.
func SameRepository(a, b string) bool {
	first, err := resource.ImageRepository(a)
	second, _ := resource.ImageRepository(b)
	return err == nil && first == second
}

// parseRepository goes by our own grammar first, since the library's lets ".." through.
func parseRepository(text string) (name.Repository, error) {
	canonical, err := resource.ImageRepository(text)
	if err != nil {
		return name.Repository{}, err
	}
	return name.NewRepository(canonical)
}

// splitImage returns an image's repository, and its digest or else its tag.
func splitImage(image string) (repository, identifier string, err error) {
	reference, err := name.ParseReference(image)
	if err != nil {
		// The text is not quoted: it may hold a password.
		return "", "", fmt.Errorf("%w; write [host/]namespace/name[:tag|@digest]", ErrImageName)
	}
	return reference.Context().Name(), reference.Identifier(), nil
}

func isLoopback(host string) bool {
	hostname := (&url.URL{Host: host}).Hostname()
	return hostname == "localhost" || strings.HasSuffix(hostname, ".localhost") || net.ParseIP(hostname).IsLoopback()
}
