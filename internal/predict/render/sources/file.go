package sources

import (
	"context"
	"errors"
	"net/url"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// fileName is that of the one file in the tree of a render.WebFile.
const fileName = "file"

func (s *session) file(ctx context.Context, source render.Source) (render.Fetched, error) {
	address, err := url.Parse(source.URL())
	if err != nil || address.Scheme != "https" && address.Scheme != "http" {
		return render.Fetched{}, errors.New("a file's URL must start with https:// or http://")
	}
	var download func() ([]byte, error)
	pinned, err := s.pin(source, func() (pin, error) {
		data, err := s.download(ctx, HelmRepository{URL: address.Scheme + "://" + address.Host}, source.URL())
		download = func() ([]byte, error) { return data, nil }
		return pin{Digest: digestOf(data)}, err
	})
	if err != nil {
		return render.Fetched{}, err
	}
	// The disk is filled even where memory has the file, so that a later offline run finds it.
	data, err := s.archive(pinned.Digest, download)
	if err != nil {
		return render.Fetched{}, err
	}
	files, err := tree.Snapshot(map[string]tree.File{fileName: {Data: data}})
	return render.Fetched{Files: files, Dir: fileName, Digest: pinned.Digest}, err
}
