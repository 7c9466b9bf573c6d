package cluster

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
)

const masked = "(hidden)"

// secretMask returns a function that hides the values of the Secrets among objects in a message,
// as written, encoded, decoded or quoted.
func secretMask(objects ...manifest.Object) func(string) string {
	var values []string
	for _, object := range objects {
		if object.Is("", "Secret") {
			values = append(values, secretValues(object.Content["data"], true)...)
			values = append(values, secretValues(object.Content["stringData"], false)...)
		}
	}
	// Longest first, so that no value is left half hidden by one that it contains.
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return func(message string) string {
		for _, value := range values {
			message = hide(message, value)
		}
		return message
	}
}

func secretValues(data any, encoded bool) []string {
	var forms []string
	switch typed := data.(type) {
	case nil:
		return nil
	case map[string]any:
		for _, value := range typed {
			forms = append(forms, secretValues(value, encoded)...)
		}
		return forms
	case string:
		forms = []string{typed, base64.StdEncoding.EncodeToString([]byte(typed))}
		if decoded, err := base64.StdEncoding.DecodeString(typed); err == nil && encoded {
			forms[1] = string(decoded)
		}
	default:
		text, _ := json.Marshal(typed)
		forms = []string{string(text)}
	}
	for _, form := range slices.Clone(forms) {
		asJSON, _ := json.Marshal(form)
		forms = append(forms, strings.TrimSpace(form), unquoted(strconv.Quote(form)), unquoted(string(asJSON)))
	}
	return forms
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

// hide replaces a very short value only where it stands alone, or it would shred every word.
func hide(message, value string) string {
	const shortValue = 4
	if value == "" {
		return message
	}
	if len(value) >= shortValue {
		return strings.ReplaceAll(message, value, masked)
	}
	isWord := func(text string, i int) bool {
		return i >= 0 && i < len(text) && (text[i] >= '0' && text[i] <= '9' || text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z')
	}
	var hidden strings.Builder
	for i := 0; i < len(message); {
		if strings.HasPrefix(message[i:], value) && !isWord(message, i-1) && !isWord(message, i+len(value)) {
			hidden.WriteString(masked)
			i += len(value)
		} else {
			hidden.WriteByte(message[i])
			i++
		}
	}
	return hidden.String()
}

// shortened cuts the middle out of a message that quotes a whole object: its reason comes last.
func shortened(message string) string {
	const head, tail = 700, 400
	if len(message) <= head+tail+100 {
		return message
	}
	return strings.ToValidUTF8(message[:head]+" … "+message[len(message)-tail:], "")
}
