package pins_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// writer makes a file of pins among things that have the same value, in the styles that people use.
type writer struct {
	*rand.Rand
	old, pin string
	anchors  int
}

func (w *writer) oneOf(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *writer) comment() string {
	return w.oneOf("", "", "  ", " # tag: "+w.old, "\t# é "+web+":"+w.old)
}

func (w *writer) scalar(value string) string {
	w.anchors++
	quote := w.oneOf("", "'", `"`)
	return w.oneOf("", "", fmt.Sprintf("&a%d ", w.anchors), "!!str ") + quote + value + quote
}

// mapping writes keys and values, in turn, below a key.
func (w *writer) mapping(key string, pairs ...string) string {
	var entries []string
	for i := 0; i < len(pairs); i += 2 {
		entries = append(entries, w.oneOf(pairs[i], `"`+pairs[i]+`"`)+w.oneOf(": ", ":   ")+pairs[i+1])
	}
	w.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
	if w.IntN(2) == 0 {
		return key + ": {größe: 😀, " + strings.Join(entries, w.oneOf(", ", " ,\n    ")) + " }" + w.comment() + "\n"
	}
	text, indent := key+":"+w.comment()+"\n", w.oneOf(" ", "  ", "    ")
	for _, entry := range entries {
		text += indent + entry + w.comment() + "\n"
	}
	return text
}

func (w *writer) part(key string, kind int) string {
	switch kind {
	case 0:
		return w.mapping(key, "repository", w.scalar(web), "tag", w.scalar(w.pin), "port", w.scalar(w.old))
	case 1:
		return w.mapping(key, "image", w.scalar(web+":"+w.pin), "sidecar", w.scalar("envoyproxy/envoy:"+w.old))
	case 2:
		anchor := "&" + key + w.oneOf(" ", " # "+w.old+"\n  ")
		return "x-" + key + ": " + anchor + w.pin + "\n" + w.mapping(key, "repository", web, "tag", "*"+key+" ")
	case 3:
		return w.mapping(key, "repository", w.scalar("bitnami/redis"), "tag", w.scalar(w.old))
	case 4:
		return w.mapping(key, "targetCPU", w.scalar(w.old), "chartVersion", w.scalar(w.old), "next", web+":"+w.old+"1")
	}
	inner := strings.TrimSuffix(w.part(key+"in", w.IntN(5)), "\n")
	return key + ": " + w.oneOf("|", "|-", "|+", "!!str |") + w.comment() + "\n  " + strings.ReplaceAll(inner, "\n", "\n  ") + "\n"
}

func (w *writer) file() string {
	text := w.oneOf("", "---\n", "# "+w.old+"\n\n", "---\n---\n") + w.part("first", w.IntN(3))
	for i := range w.IntN(8) {
		text += w.oneOf("", "", "\n", "# tag: "+w.old+"\n", "---\n") + w.part(fmt.Sprint("part", i), w.IntN(6))
	}
	text = strings.TrimSuffix(text, w.oneOf("", "\n"))
	return w.oneOf("", "\ufeff") + strings.ReplaceAll(text, "\n", w.oneOf("\n", "\r\n"))
}

func TestPropertyOnlyPinsChangeAndEveryOtherByteIsKept(t *testing.T) {
	versions := [][2]string{{"80", "79"}, {"100", "99"}, {"1.4.0", "1.3.10"}, {"v2", "v1.9.9-rc.1"}}
	for seed := range uint64(1000) {
		from, to := versions[seed%4][0], versions[seed%4][1]
		w := writer{Rand: rand.New(rand.NewPCG(seed, 0)), old: from, pin: "«" + from + "|" + to + "»"}
		file := w.file()
		if got, want, err := restore(images(from, to), file); got != want {
			t.Fatalf("seed %d: %v; got\n%q\nof\n%q", seed, err, got, file)
		}
	}
}

func FuzzRestore(f *testing.F) {
	f.Add("a: &a {tag: '80'}\nb: {<<: *a}\nc: |\n  image: " + web + ":80\n")
	f.Fuzz(func(t *testing.T, file string) {
		got, want, err := restore(images("80", "79"), strings.ReplaceAll(file, "«", ""))
		same := strings.NewReplacer("80", "", "79", "")
		if err == nil && !strings.Contains(want, "@") && same.Replace(got) != same.Replace(want) {
			t.Errorf("%q became %q", want, got)
		}
	})
}
