package sources

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

const (
	// maxIndexBytes bounds what is kept of one index, and what a Fetcher keeps of all in memory.
	maxIndexBytes = 32 << 20
	maxIndexLine  = 8 << 20
)

var errNotIndex = errors.New("its index.yaml is not that of a Helm repository; check repoURL")

// index is what is needed of a Helm repository's index.yaml, and what tells whether that has changed.
type index struct {
	Entries      map[string][]indexEntry `yaml:"entries"`
	ETag         string                  `yaml:"-"`
	LastModified string                  `yaml:"-"`
}

type indexEntry struct {
	Version string   `json:"version" yaml:"version"`
	Digest  string   `json:"digest" yaml:"digest"`
	URLs    []string `json:"urls" yaml:"urls"`
}

// parseIndex never holds the whole index, which can have tens of megabytes.
func parseIndex(body io.Reader) (*index, error) {
	reader := bufio.NewReader(body)
	if start, _ := reader.Peek(64); bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		return parseJSONIndex(json.NewDecoder(reader))
	}
	text, err := thin(reader)
	if err == nil {
		err = manifest.WithinLimits("index.yaml", text)
	}
	if err != nil {
		return nil, err
	}
	var parsed index
	if err := yaml.Unmarshal(text, &parsed); err != nil || parsed.Entries == nil {
		return nil, errNotIndex
	}
	return &parsed, nil
}

// thin drops the fields that describe each version, which are nine tenths of an index. A YAML parser
// would build them all before it could pass over one. What is laid out in any other way is kept.
func thin(reader io.Reader) ([]byte, error) {
	var kept bytes.Buffer
	lines := bufio.NewScanner(reader)
	lines.Buffer(nil, maxIndexLine)
	// fields is the column of the current version's keys, and 0 outside a version.
	fields, dropping := 0, false
	for lines.Scan() && kept.Len() <= maxIndexBytes {
		line := lines.Bytes()
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		item, isItem := bytes.CutPrefix(content, []byte("- "))
		switch {
		case len(content) == 0 || content[0] == '#':
		case isItem && (fields == 0 || indent < fields):
			item = bytes.TrimLeft(item, " ")
			if fields, dropping = len(line)-len(item), isDescription(item); dropping {
				kept.Write(line[:fields])
				kept.WriteByte('\n')
			}
		case indent < fields:
			fields, dropping = 0, false
		case indent == fields && fields > 0 && !isItem:
			dropping = isDescription(content)
		}
		if !dropping {
			kept.Write(line)
			kept.WriteByte('\n')
		}
	}
	if kept.Len() > maxIndexBytes || errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, errIndexTooLarge()
	}
	return kept.Bytes(), lines.Err()
}

// isDescription reports whether a line starts a field of a version that is not needed to fetch it.
func isDescription(line []byte) bool {
	key, _, isField := bytes.Cut(line, []byte(":"))
	isPlain := isField && !bytes.ContainsAny(key, `{["'&*<!? `)
	return isPlain && !slices.Contains([]string{"version", "digest", "urls"}, string(key))
}

func errIndexTooLarge() error {
	return fmt.Errorf("its index.yaml lists over %d MiB of versions; fetch from a registry", maxIndexBytes>>20)
}

// parseJSONIndex reads what `helm repo index --json` writes, a version at a time.
func parseJSONIndex(decoder *json.Decoder) (*index, error) {
	parsed, size := &index{Entries: map[string][]indexEntry{}}, 0
	readChart := func(chart string) error {
		return eachItem(decoder, '[', func() error {
			var entry indexEntry
			err := decoder.Decode(&entry)
			if size += entry.size(); size > maxIndexBytes {
				return errIndexTooLarge()
			}
			parsed.Entries[chart] = append(parsed.Entries[chart], entry)
			return err
		})
	}
	err := eachField(decoder, func(name string) error {
		if name == "entries" {
			return eachField(decoder, readChart)
		}
		return decoder.Decode(&json.RawMessage{})
	})
	return parsed, err
}

func eachField(decoder *json.Decoder, read func(name string) error) error {
	return eachItem(decoder, '{', func() error {
		name, err := decoder.Token()
		if err != nil {
			return errNotIndex
		}
		return read(fmt.Sprint(name))
	})
}

func eachItem(decoder *json.Decoder, opening json.Delim, read func() error) error {
	if token, err := decoder.Token(); err != nil || token != opening {
		return errNotIndex
	}
	for decoder.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

// size is about the memory that an entry holds.
func (e indexEntry) size() int {
	const bookkeeping = 64
	size := bookkeeping + len(e.Version) + len(e.Digest)
	for _, url := range e.URLs {
		size += bookkeeping + len(url)
	}
	return size
}

func (i *index) size() (size int) {
	for _, entries := range i.Entries {
		for _, entry := range entries {
			size += entry.size()
		}
	}
	return size
}
