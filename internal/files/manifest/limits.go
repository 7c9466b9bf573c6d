package manifest

import "fmt"

// The limits on what is parsed. A parser takes some hundred bytes for a value that is written in two,
// so a limit on bytes alone does not bound its memory.
const (
	// MaxFileBytes is the largest file that Documents and Parse accept.
	MaxFileBytes = 64 << 20
	// MaxDepth is how deep maps and lists may nest.
	MaxDepth = 200
	// MaxDocumentValues and MaxFileValues are how many values a document, and a file, may hold.
	MaxDocumentValues = 500_000
	MaxFileValues     = 2_000_000
)

// WithinLimits refuses a YAML or JSON file that is too much to hand to a parser, and builds none of
// its values to find out. Every other fault is left for that parser to report.
func WithinLimits(file string, data []byte) error {
	parts, err := boundedParts(file, data)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if err := checkAliases(part.text); err != nil {
			return fmt.Errorf("%s: %s; correct the YAML there", file, part.explain(err))
		}
	}
	return nil
}

func boundedParts(file string, data []byte) ([]part, error) {
	if len(data) > MaxFileBytes {
		return nil, fmt.Errorf("%s: larger than %d MiB; split it", file, MaxFileBytes>>20)
	}
	text, err := Text(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var parts []part
	total := 0
	for part := range split(text) {
		values := countValues(part.text)
		if values > MaxDocumentValues {
			const format = "%s:%d: the document has more than %d values; split it"
			return nil, fmt.Errorf(format, file, part.firstLine, MaxDocumentValues)
		}
		if total += values; total > MaxFileValues {
			return nil, fmt.Errorf("%s: has more than %d values; split it", file, MaxFileValues)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// countValues counts the marks that start a value, and stops past the limit. It counts those within
// a text too, so that no way of quoting can hide a value from it.
func countValues(text []byte) int {
	count := 1
	for i := 0; i < len(text) && count <= MaxDocumentValues; i++ {
		switch text[i] {
		case ',', '[', '{':
			count++
		case ':', '-', '?':
			// YAML has line breaks beyond ASCII.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				count++
			}
		}
	}
	return count
}

func deeperThan(value any, limit int) bool {
	if limit < 0 {
		return true
	}
	switch typed := value.(type) {
	case map[string]any:
		for _, item := range typed {
			if deeperThan(item, limit-1) {
				return true
			}
		}
	case []any:
		for _, item := range typed {
			if deeperThan(item, limit-1) {
				return true
			}
		}
	}
	return false
}
