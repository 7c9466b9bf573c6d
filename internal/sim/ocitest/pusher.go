package ocitest

import (
	"context"
	"fmt"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Pusher fills and inspects the registry at Host, sharing no code with package oci.
type Pusher struct{ Host, Username, Password string }

// Image describes a tiny image. Equal descriptions have equal digests.
type Image struct {
	// Content tells one image from another.
	Content string
	Created time.Time
	// MultiArch makes it an index of linux/amd64 and linux/arm64.
	MultiArch   bool
	Annotations map[string]string
}

// Push stores an image under tags of a repository such as "acme/app", and returns its digest.
func (p Pusher) Push(ctx context.Context, path string, image Image, tags ...string) (string, error) {
	repository, err := name.NewRepository(p.Host + "/" + path)
	if err != nil {
		return "", err
	}
	built, err := image.build()
	if err != nil {
		return "", err
	}
	pusher, err := remote.NewPusher(p.options(ctx)...)
	if err != nil {
		return "", err
	}
	for _, tag := range tags {
		if err := pusher.Push(ctx, repository.Tag(tag), built); err != nil {
			return "", fmt.Errorf("push %s:%s: %w", repository, tag, err)
		}
	}
	digest, err := built.Digest()
	return digest.String(), err
}

// Tags returns the digest behind every tag of a repository.
func (p Pusher) Tags(ctx context.Context, path string) (map[string]string, error) {
	repository, err := name.NewRepository(p.Host + "/" + path)
	if err != nil {
		return nil, err
	}
	puller, err := remote.NewPuller(p.options(ctx)...)
	if err != nil {
		return nil, err
	}
	tags, err := puller.List(ctx, repository)
	if err != nil {
		return nil, err
	}
	digests := map[string]string{}
	for _, tag := range tags {
		manifest, err := puller.Get(ctx, repository.Tag(tag))
		if err != nil {
			return nil, err
		}
		digests[tag] = manifest.Digest.String()
	}
	return digests, nil
}

func (p Pusher) options(ctx context.Context) []remote.Option {
	auth := authn.Anonymous
	if p.Username != "" {
		auth = &authn.Basic{Username: p.Username, Password: p.Password}
	}
	return []remote.Option{remote.WithContext(ctx), remote.WithAuth(auth)}
}

type artifact interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

func (i Image) build() (artifact, error) {
	if !i.MultiArch {
		image, err := i.platform("amd64")
		if err != nil {
			return nil, err
		}
		return mutate.Annotations(image, i.Annotations).(v1.Image), nil
	}
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, architecture := range []string{"amd64", "arm64"} {
		image, err := i.platform(architecture)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	return mutate.Annotations(index, i.Annotations).(v1.ImageIndex), nil
}

func (i Image) platform(architecture string) (v1.Image, error) {
	return mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, Created: v1.Time{Time: i.Created},
		RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Labels: map[string]string{"content": i.Content}},
	})
}
