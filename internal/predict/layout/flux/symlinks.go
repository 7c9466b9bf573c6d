package flux

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/layout/gitops"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// mindingSymlinks renders, and names a symlink that the render met. A source's artifact holds none,
// so what works with Kustomize or Helm on a laptop fails under Flux, or is not deployed.
func mindingSymlinks(site *gitops.Site, do func() error) error {
	var recorder *tree.Recorder
	site.Files, recorder = site.Files.Record()
	err := do()
	if errors.Is(err, gitops.ErrLater) {
		return err
	}
	link := firstSymlink(site.Files.Unrecorded(), recorder.Reads())
	if link == "" {
		return err
	}
	const format = "Flux leaves the symlink %s out of its source; put a copy there, or refer to what it points at"
	message := fmt.Sprintf(format, link)
	if err != nil {
		return fmt.Errorf("%w; %s", err, message)
	}
	site.Warn(render.Warning("symlink", message))
	return nil
}

// firstSymlink returns one that is on the way to a path that was read, or that a listing would have taken.
func firstSymlink(files *tree.Tree, reads tree.Reads) string {
	for _, read := range reads {
		if resolved, err := files.Resolve(read.Path); err == nil && resolved != read.Path {
			return symlinkOnTheWay(files, read.Path)
		}
		if read.Aspect != tree.ReadListing {
			continue
		}
		entries, _ := files.ReadDir(read.Path) // The render has reported its failure.
		for _, entry := range entries {
			name := path.Join(read.Path, entry.Name)
			inTemplates := slices.Contains(strings.Split(read.Path, "/"), "templates")
			if entry.Kind == tree.Symlink && (manifest.HasExtension(name) || files.IsDir(name) || inTemplates) {
				return name
			}
		}
	}
	return ""
}

func symlinkOnTheWay(files *tree.Tree, name string) string {
	if dir, _ := files.Resolve(path.Dir(name)); dir != path.Dir(name) {
		return symlinkOnTheWay(files, path.Dir(name))
	}
	return name
}
