package tracks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/signalbox-dev/signalbox/internal/platform/oci"
	"github.com/signalbox-dev/signalbox/internal/resource"
)

// Tainting is what became of a request to taint an image.
type Tainting struct {
	// Marker is the tag that taints it. It is empty if the image was spared.
	Marker string
	// Tracks are on the image, and stay there until someone moves them.
	Tracks []string
}

// TaintImage marks an image as bad, unless it is the very image of a good release. Doing so again
// changes nothing. The error is oci.ErrNotFound if the registry has no such image.
func TaintImage(ctx context.Context, registry Registry, rules Rules, bad, good resource.Image) (Tainting, error) {
	l, err := readListing(ctx, registry, rules.Scheme, time.Time{})
	if err != nil {
		return Tainting{}, err
	}
	digest, version, err := l.resolve(ctx, rules, bad)
	if err != nil {
		return Tainting{}, err
	}
	switch spared, _, err := l.resolve(ctx, rules, good); {
	case err != nil && !errors.Is(err, oci.ErrNotFound):
		return Tainting{}, err
	case spared == digest:
		return Tainting{}, nil
	}
	tainting := Tainting{Marker: version + taintSuffix}
	if version == "" {
		tainting.Marker = strings.Replace(digest, ":", "-", 1) + taintSuffix
	}
	if err := l.readDigests(ctx, append(rules.Names(), tainting.Marker)); err != nil {
		return Tainting{}, err
	}
	tainting.Tracks = slices.DeleteFunc(rules.Names(), func(track string) bool { return l.digests[track] != digest })
	if l.digests[tainting.Marker] == digest {
		return tainting, nil
	}
	return tainting, registry.Point(ctx, tainting.Marker, digest)
}

// resolve returns an image's digest, and the first of its versions that is still on it, if any is.
func (l *listing) resolve(ctx context.Context, rules Rules, image resource.Image) (digest, version string, err error) {
	var versions, others []string
	for _, tag := range image.Tags {
		versions = append(versions, l.scheme.TagsOf(tag)...)
		// A track may have moved on to a good image.
		if tag != Latest && !rules.has(tag) {
			others = append(others, tag)
		}
	}
	digest = image.Digest
	for _, tag := range slices.Concat(versions, others) {
		found, err := l.digest(ctx, tag)
		if err != nil {
			return "", "", err
		}
		if digest == "" {
			digest = found
		}
		if found != "" && found == digest && slices.Contains(versions, tag) {
			return digest, tag, nil
		}
	}
	if digest == "" {
		const advice = "record releases with their digest or a tag that never moves"
		return "", "", fmt.Errorf("image %s: %w; %s", image, oci.ErrNotFound, advice)
	}
	return digest, "", nil
}
