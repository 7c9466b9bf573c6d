package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// Document is one non-empty document of a file, as JSON values.
type Document struct {
	Value any
	// Line is the document's first line that is neither blank nor a comment.
	Line int
	// Ambiguity says which keys the document repeats; the last of each won.
	Ambiguity string
}

// Text returns a file's content as UTF-8 with no byte order mark and with LF line ends.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("not UTF-8 or UTF-16 text: %w; save it as UTF-8", err)
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("holds zero bytes, as UTF-32 or UTF-16 with no byte order mark does; save it as UTF-8")
	}
	// YAML takes a lone CR for a line end too.
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	return text, nil
}

// Documents decodes every document of a YAML or JSON file the way kubectl and Helm do,
// so that an unquoted `yes` is a boolean here as it is for the cluster.
// With an error come the documents before the faulty one.
func Documents(file string, data []byte) ([]Document, error) {
	parts, err := boundedParts(file, data)
	if err != nil {
		return nil, err
	}
	var documents []Document
	for _, part := range parts {
		decoded, err := part.decode()
		if err != nil {
			return documents, fmt.Errorf("%s: %s; correct the YAML there", file, part.explain(err))
		}
		for _, document := range decoded {
			if deeperThan(document.Value, MaxDepth) {
				const format = "%s:%d: nested more than %d deep; flatten it"
				return documents, fmt.Errorf(format, file, document.Line, MaxDepth)
			}
			if document.Value != nil {
				documents = append(documents, document)
			}
		}
	}
	return documents, nil
}

// part is the text of one YAML document.
type part struct {
	text      []byte
	startLine int
	// firstLine is the first line with content.
	firstLine int
}

// split cuts at document markers, which YAML recognises in column one whatever surrounds them.
func split(text []byte) iter.Seq[part] {
	return func(yield func(part) bool) {
		current := part{startLine: 1}
		start, offset, number := 0, 0, 0
		cut := func() bool {
			current.text = text[start:offset]
			return current.firstLine == 0 || yield(current)
		}
		for line := range bytes.Lines(text) {
			number++
			content := line
			if isMarker(line) {
				if !cut() {
					return
				}
				start, current, content = offset+len("---"), part{startLine: number}, line[len("---"):]
			}
			content = bytes.TrimSpace(content)
			if current.firstLine == 0 && len(content) > 0 && content[0] != '#' && line[0] != '%' {
				current.firstLine = number
			}
			offset += len(line)
		}
		cut()
	}
}

func isMarker(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return false
	}
	return len(line) == 3 || line[3] == ' ' || line[3] == '\t' || line[3] == '\n'
}

func (p part) decode() ([]Document, error) {
	if documents, ok := p.decodeJSON(); ok {
		return documents, nil
	}
	if err := checkAliases(p.text); err != nil {
		return nil, err
	}
	document := Document{Line: p.firstLine}
	converted, strictErr := yaml.YAMLToJSONStrict(p.text)
	if strictErr != nil {
		var err error
		if converted, err = yaml.YAMLToJSON(p.text); err != nil {
			return nil, err
		}
		if bytes.Contains(p.text, []byte("<<")) {
			strictErr = repeatedKeys(p.text)
		}
		if strictErr != nil {
			document.Ambiguity = p.explain(strictErr)
		}
	}
	err := kjson.UnmarshalCaseSensitivePreserveInts(converted, &document.Value)
	return []Document{document}, err
}

// decodeJSON reads a stream of JSON values. A YAML parser would stop after the first in silence.
func (p part) decodeJSON() ([]Document, bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(p.text), []byte("{")) {
		return nil, false
	}
	var documents []Document
	decoder := json.NewDecoder(bytes.NewReader(p.text))
	line, counted := p.startLine, 0
	for {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		start := int(decoder.InputOffset()) - len(raw)
		line += bytes.Count(p.text[counted:start], []byte("\n"))
		counted = start
		document := Document{Line: line}
		repeated, err := kjson.UnmarshalStrict(raw, &document.Value, kjson.DisallowDuplicateFields)
		if err != nil {
			return nil, false
		}
		document.Value = MapLeaves(document.Value, asWholeNumber)
		if len(repeated) > 0 {
			document.Ambiguity = p.explain(errors.Join(repeated...))
		}
		documents = append(documents, document)
	}
}

var (
	lineNumber = regexp.MustCompile(`line (\d+)`)
	// The parser quotes offending values, which may be passwords.
	quotedValue = regexp.MustCompile("(?s)`.*`|, value: .*|invalid map key: .*|" +
		" '.*'(?: referenced| value contains itself)")
)

// explain words a parser's error with line numbers that count from the top of the file.
func (p part) explain(err error) string {
	message := strings.NewReplacer("yaml: ", "", "unmarshal errors:", "").Replace(err.Error())
	message = quotedValue.ReplaceAllStringFunc(message, func(quoted string) string {
		if strings.HasPrefix(quoted, "invalid") {
			return "a map or list is used as a key, as an unrendered {{ template }} would be"
		}
		return ""
	})
	message = strings.Join(strings.Fields(message), " ")
	if !lineNumber.MatchString(message) {
		return fmt.Sprintf("document at line %d: %s", p.firstLine, message)
	}
	return lineNumber.ReplaceAllStringFunc(message, func(match string) string {
		number, _ := strconv.Atoi(strings.TrimPrefix(match, "line "))
		return fmt.Sprintf("line %d", number+p.startLine-1)
	})
}

// asWholeNumber turns 2.0 into 2, as the YAML reader does and as any deployer would send it.
func asWholeNumber(number float64) any {
	if number == math.Trunc(number) && math.Abs(number) < math.MaxInt64 {
		return int64(number)
	}
	return number
}
