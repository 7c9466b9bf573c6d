package helm

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/signalbox-dev/signalbox/internal/files/tree"
)

// The limits on a chart's directory, beside Helm's own on the size of a file and of the whole.
const (
	maxChartEntries = 20_000
	maxChartDepth   = 40
)

// place is where a chart is. A packaged one has had its .helmignore applied already.
type place struct {
	files    *tree.Tree
	dir      string
	packaged bool
	// isLocal says that the files are the scope's own.
	isLocal bool
}

// loaded is a chart as its directory holds it. It is shared between renders and never changed.
type loaded struct {
	chart *chart.Chart
	reads tree.Reads
	// paths says which file of the tree each of the chart's files is, by its first byte:
	// Helm renames files as it sorts them into subcharts and aliases, but keeps their content.
	paths map[*byte]string
}

type chartKey struct {
	tree tree.Location
	dir  string
}

// load reads a chart once for each tree, however many releases it has.
func (r *renderer) load(at place) (*loaded, error) {
	location, _ := at.files.Export()
	if known, ok := r.charts.Get(chartKey{location, at.dir}); ok {
		at.files.Replay(known.reads)
		return known, nil
	}
	var recorder *tree.Recorder
	at.files, recorder = at.files.Record()
	result, err := read(at)
	if err != nil {
		return nil, err
	}
	result.reads = recorder.Reads()
	r.charts.Add(chartKey{location, at.dir}, result)
	return result, nil
}

func read(at place) (*loaded, error) {
	entry, err := at.files.Stat(at.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s; correct the chart's path", at.dir)
	}
	if err != nil {
		return nil, err
	}
	if entry.Kind == tree.Regular {
		return readArchive(at)
	}
	w := &walker{place: at, paths: map[*byte]string{}}
	if w.rules, err = ignoreRules(at); err != nil {
		return nil, err
	}
	if err := w.walk(".", 0); err != nil {
		return nil, err
	}
	if err := withinLimits(at.dir, w.found, 0); err != nil {
		return nil, err
	}
	result, err := loader.LoadFiles(w.found)
	if err != nil {
		return nil, oneLine(err)
	}
	return &loaded{chart: result, paths: w.paths}, nil
}

func readArchive(at place) (*loaded, error) {
	data, err := at.files.ReadFile(at.dir)
	if err != nil {
		return nil, err
	}
	files, _ := archive.LoadArchiveFiles(bytes.NewReader(data)) // The loader reports a damaged one.
	if err := withinLimits(at.dir, files, 1); err != nil {
		return nil, err
	}
	result, err := loader.LoadArchive(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s is neither a chart's directory nor its archive: %w", at.dir, oneLine(err))
	}
	return &loaded{chart: result}, nil
}

func ignoreRules(at place) (*ignore.Rules, error) {
	if at.packaged {
		return ignore.Empty(), nil
	}
	name := path.Join(at.dir, ignore.HelmIgnore)
	data, err := at.files.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules, err := ignore.Parse(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	rules.AddDefaults()
	return rules, nil
}

// walker gathers files as Helm's directory loader does, which follows symlinks.
type walker struct {
	place
	rules   *ignore.Rules
	found   []*archive.BufferedFile
	paths   map[*byte]string
	entries int
	bytes   int64
}

func (w *walker) walk(dir string, depth int) error {
	entries, err := w.files.ReadDir(path.Join(w.dir, dir))
	if err != nil {
		return err
	}
	if w.entries += len(entries); w.entries > maxChartEntries || depth > maxChartDepth {
		const format = "it has more than %d files, or directories more than %d deep; " +
			"look for a symlink that leads back into it"
		return fmt.Errorf(format, maxChartEntries, maxChartDepth)
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		if entry.Kind == tree.Symlink {
			if entry, err = w.files.Stat(path.Join(w.dir, name)); err != nil {
				return err
			}
		}
		isDir := entry.Kind != tree.Regular
		switch {
		case w.rules.Ignore(name, kindInfo{dir: isDir}):
		case isDir:
			err = w.walk(name, depth+1)
		default:
			err = w.add(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) add(name string) error {
	full := path.Join(w.dir, name)
	data, err := w.files.ReadFile(full)
	if err != nil {
		return err
	}
	size := int64(len(data))
	if w.bytes += size; size > archive.MaxDecompressedFileSize || w.bytes > archive.MaxDecompressedChartSize {
		return fmt.Errorf("%s: Helm takes at most %d MiB a file and %d MiB a chart; list it in .helmignore",
			full, archive.MaxDecompressedFileSize>>20, archive.MaxDecompressedChartSize>>20)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if len(data) > 0 && !strings.HasSuffix(name, ".tgz") {
		w.paths[&data[0]] = full
	}
	w.found = append(w.found, &archive.BufferedFile{Name: name, Data: data})
	return nil
}

// kindInfo answers the one question that ignore rules put to a file.
type kindInfo struct {
	fs.FileInfo
	dir bool
}

func (k kindInfo) IsDir() bool { return k.dir }
