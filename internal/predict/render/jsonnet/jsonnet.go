// Package jsonnet is the engine of render.Jsonnet.
package jsonnet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	gojsonnet "github.com/google/go-jsonnet"
	kjson "sigs.k8s.io/json"

	"github.com/signalbox-dev/signalbox/internal/files/manifest"
	"github.com/signalbox-dev/signalbox/internal/files/tree"
	"github.com/signalbox-dev/signalbox/internal/predict/render"
)

// shownFrames is how much of a stack an error keeps.
const shownFrames = 4

// Engine returns the engine.
func Engine() render.Engine { return render.Jsonnet.Engine(evaluate) }

func evaluate(_ context.Context, scope render.Scope, request render.JsonnetRequest) (render.Output, error) {
	vm := gojsonnet.MakeVM()
	vm.SetTraceOut(io.Discard)
	vm.ErrorFormatter.SetMaxStackTraceSize(shownFrames)
	vm.Importer(&importer{files: scope.Files, libraries: request.Libraries, read: map[string]gojsonnet.Contents{}})
	bind(request.Arguments, vm.TLAVar, vm.TLACode)
	bind(request.Externals, vm.ExtVar, vm.ExtCode)
	text, err := vm.EvaluateFile(request.File)
	var value any
	if err == nil {
		err = kjson.UnmarshalCaseSensitivePreserveInts([]byte(text), &value)
	}
	if err != nil {
		return render.Output{}, fmt.Errorf("%s: %s", request.File, strings.Join(strings.Fields(err.Error()), " "))
	}
	values, isList := value.([]any)
	if !isList {
		values = []any{value}
	}
	var output render.Output
	for _, value := range slices.DeleteFunc(values, func(v any) bool { return v == nil }) {
		objects, err := manifest.Document{Value: value}.Objects(request.File)
		if err != nil {
			return render.Output{}, err
		}
		output.Objects = append(output.Objects, objects...)
	}
	return output, nil
}

func bind(variables []render.JsonnetVariable, text, code func(name, value string)) {
	for _, variable := range variables {
		if variable.Code {
			code(variable.Name, variable.Value)
		} else {
			text(variable.Name, variable.Value)
		}
	}
}

type importer struct {
	files     *tree.Tree
	libraries []string
	// read is kept because the library wants the very same Contents for each import of a file.
	read map[string]gojsonnet.Contents
}

// Import looks beside the importing file, then in the libraries from last to first.
func (i *importer) Import(from, name string) (gojsonnet.Contents, string, error) {
	if path.IsAbs(name) {
		return gojsonnet.Contents{}, "", fmt.Errorf("%s %w; use a relative path", name, tree.ErrOutside)
	}
	for _, dir := range slices.Backward(append(slices.Clone(i.libraries), path.Dir(from))) {
		file := path.Join(dir, name)
		if contents, known := i.read[file]; known {
			return contents, file, nil
		}
		data, err := i.files.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return gojsonnet.Contents{}, "", err
		}
		i.read[file] = gojsonnet.MakeContentsRaw(data)
		return i.read[file], file, nil
	}
	return gojsonnet.Contents{}, "", fmt.Errorf("cannot import %s: it is neither beside the file nor in the libs", name)
}
