package kyverno

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	celutils "github.com/kyverno/sdk/extensions/cel/utils"
	"github.com/kyverno/sdk/extensions/imagedataloader"

	"github.com/signalbox-dev/signalbox/internal/predict/admission/request"
)

// needMarker starts the name of an image that is none, and ends in what a policy needs.
const needMarker = "signalbox.invalid/"

// needing returns an expression that fails, and makes its policy undecided for want of something.
func needing(what string) string { return fmt.Sprintf("dyn(image.GetMetadata(%q))", needMarker+what) }

// fetcher returns the data of images for one evaluation. It keeps each, since Kyverno notes on it what was verified.
func (l *library) fetcher(ctx context.Context, r *request.Request) func(string) (*imagedataloader.ImageData, error) {
	fetched := map[string]*imagedataloader.ImageData{}
	return func(image string) (*imagedataloader.ImageData, error) {
		if fetched[image] != nil {
			return fetched[image], nil
		}
		registry := newRegistry(ctx, r, cmp.Or(l.needs, needsRegistry))
		registry.skipsLog = l.skipsLog
		loader, err := imagedataloader.New(nil, nil, nil)
		if err == nil {
			fetched[image], err = loader.FetchImageData(ctx, image, registry.options(ctx), nil)
		}
		return fetched[image], err
	}
}

// Get implements Kyverno's ImageContext. The policy's own options would lead to the network.
func (l *library) Get(
	_ context.Context, image string, _ []remote.Option, _ []name.Option,
) (*imagedataloader.ImageData, error) {
	if l.r == nil {
		return nil, errNoLibrary
	}
	return l.fetch(image)
}

// AddImages implements Kyverno's ImageContext. Get fetches an image when it is needed.
func (*library) AddImages(context.Context, []string, []remote.Option, []name.Option) error {
	return nil
}

func (l *library) GetImageData(image string, _ []remote.Option) (map[string]any, error) {
	if what, isMarker := strings.CutPrefix(image, needMarker); isMarker || l.r == nil {
		return nil, l.need(what)
	}
	data, err := l.fetch(image)
	if err != nil {
		return nil, err
	}
	return celutils.GetValue(data.Data())
}
