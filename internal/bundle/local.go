package bundle

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/manifest"
)

// Local reads bundles from this machine's files.
type Local struct{}

// Load reads files and directories, keeping every object but Secrets.
func (Local) Load(_ context.Context, paths ...string) (Bundle, error) {
	var objects []manifest.Object
	for _, root := range paths {
		err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || name != root && !manifest.HasExtension(name) {
				return err
			}
			data, err := os.ReadFile(name)
			if err != nil {
				return err
			}
			found, err := manifest.Parse(name, data)
			objects = append(objects, found...)
			return err
		})
		if err != nil {
			return Bundle{}, fmt.Errorf("read policies: %w", err)
		}
	}
	objects = slices.DeleteFunc(objects, func(o manifest.Object) bool { return o.Is("", "Secret") })
	if len(objects) == 0 {
		return Bundle{}, fmt.Errorf("%s: %w", strings.Join(paths, ", "), ErrEmpty)
	}
	return New(Source{Path: strings.Join(paths, ", ")}, objects)
}
