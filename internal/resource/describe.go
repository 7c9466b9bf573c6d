package resource

import (
	"embed"
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"strings"
	"sync"
)

// The comments on the types are their only description, so schemas cannot fall behind them.
//
//go:embed *.go
var sources embed.FS

// Describe returns the comment on one of this package's types or, given its Go name, on a field of it.
func Describe(t reflect.Type, field string) string {
	if t.PkgPath() != reflect.TypeFor[Header]().PkgPath() {
		return ""
	}
	return comments()[t.Name()+"."+field]
}

var comments = sync.OnceValue(func() map[string]string {
	found := map[string]string{}
	files, _ := sources.ReadDir(".") // Embedded files can be read, and they compiled.
	for _, file := range files {
		text, _ := sources.ReadFile(file.Name())
		parsed, _ := parser.ParseFile(token.NewFileSet(), file.Name(), text, parser.ParseComments|parser.SkipObjectResolution)
		for _, declaration := range parsed.Decls {
			if general, ok := declaration.(*ast.GenDecl); ok && general.Tok == token.TYPE {
				collectComments(general, found)
			}
		}
	}
	return found
})

func collectComments(declaration *ast.GenDecl, found map[string]string) {
	oneLine := func(comment *ast.CommentGroup) string { return strings.Join(strings.Fields(comment.Text()), " ") }
	for _, spec := range declaration.Specs {
		declared, _ := spec.(*ast.TypeSpec)
		found[declared.Name.Name+"."] = oneLine(declaration.Doc)
		if structure, ok := declared.Type.(*ast.StructType); ok {
			for _, field := range structure.Fields.List {
				for _, name := range field.Names {
					found[declared.Name.Name+"."+name.Name] = oneLine(field.Doc)
				}
			}
		}
	}
}
