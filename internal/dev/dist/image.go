package main

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// user is the unprivileged user and group of the image, as in the chart.
const user = 65532

// shipImage writes the image of the Linux binaries, by architecture, as an OCI archive.
func (r release) shipImage(binaries map[string]string, work string, checksums io.Writer) error {
	if len(binaries) == 0 && r.push != "" {
		return errors.New("there is no image to push; add a linux platform to PLATFORMS")
	}
	if len(binaries) == 0 {
		fmt.Println("no image, as PLATFORMS has no linux")
		return nil
	}
	index, err := r.index(binaries, work)
	if err != nil {
		return fmt.Errorf("build the image: %w", err)
	}
	write := func(w io.Writer) error { return r.writeLayout(w, index, filepath.Join(work, "oci")) }
	if err := r.write("oci.tar", checksums, write); err != nil || r.push == "" {
		return err
	}
	tag, err := name.NewTag(r.push+":"+r.version, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("%w; set IMAGE to a repository such as registry.example.com/signalbox", err)
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("push %s: %w", tag, err)
	}
	fmt.Println("pushed", tag)
	return nil
}

func (r release) index(binaries map[string]string, work string) (v1.ImageIndex, error) {
	authorities := filepath.Join(work, "authorities.pem")
	if err := os.WriteFile(authorities, certificateAuthorities(), 0o600); err != nil {
		return nil, err
	}
	var index v1.ImageIndex = empty.Index
	for _, arch := range slices.Sorted(maps.Keys(binaries)) {
		image, err := r.image(arch, binaries[arch], authorities)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	return index, nil
}

// certificateAuthorities returns Mozilla's list, since the builder's own may trust more.
func certificateAuthorities() []byte {
	var text []byte
	for root := range bundle.Roots() {
		// A file of certificates cannot say that one is trusted only in part.
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

// image has no base: there is no shell, git or helm for a chart to reach.
func (r release) image(arch, binary, authorities string) (v1.Image, error) {
	file, err := os.Create(binary + ".layer")
	if err != nil {
		return nil, err
	}
	err = writeTarGz(file, []entry{
		{name: "bin/", mode: 0o755},
		{name: "bin/signalbox", mode: 0o755, source: binary},
		{name: "etc/", mode: 0o755},
		{name: "etc/ssl/", mode: 0o755},
		{name: "etc/ssl/certs/", mode: 0o755},
		{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, source: authorities},
		{name: "licenses/", mode: 0o755},
		{name: "licenses/" + noticesName, mode: 0o644, source: noticesOf(binary)},
		{name: "tmp/", mode: 0o1777},
		{name: "var/", mode: 0o755},
		{name: "var/lib/", mode: 0o755},
		{name: "var/lib/signalbox/", mode: 0o750, owner: user},
	})
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromFile(file.Name(), tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	blank := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(blank, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint:   []string{"/bin/signalbox"},
			Cmd:          []string{"serve"},
			User:         fmt.Sprintf("%d:%[1]d", user),
			WorkingDir:   "/var/lib/signalbox",
			Env:          []string{"PATH=/bin", "HOME=/tmp", "SIGNALBOX_LISTEN=:8080"},
			ExposedPorts: map[string]struct{}{"8080/tcp": {}},
			Labels: map[string]string{
				"org.opencontainers.image.title": "signalbox", "org.opencontainers.image.version": r.version,
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

func (r release) writeLayout(to io.Writer, index v1.ImageIndex, dir string) error {
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	named := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": r.version})
	if err := path.AppendIndex(index, named); err != nil {
		return err
	}
	entries, err := filesUnder(dir, ".")
	if err != nil {
		return err
	}
	return writeTar(to, entries)
}
