package resource

import (
	"encoding/base64"
	"strings"
)

// PageSize turns a query's Limit into the size of its page.
func PageSize(limit int) int {
	if limit <= 0 {
		return DefaultPageSize
	}
	return min(limit, MaxPageSize)
}

// PageOf makes a page of the first size objects, which continues if there are more.
func PageOf(objects []Object, size int) Page {
	if len(objects) <= size {
		return Page{Items: objects}
	}
	last := objects[size-1].Head().Metadata
	return Page{
		Items: objects[:size], Continue: base64.RawURLEncoding.EncodeToString([]byte(last.Namespace + "/" + last.Name)),
	}
}

// ParseContinue returns the namespace and name after which a list goes on.
func ParseContinue(token string) (Ref, error) {
	if token == "" {
		return Ref{}, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(token)
	namespace, name, _ := strings.Cut(string(text), "/")
	if err != nil || namespace == "" || name == "" {
		return Ref{}, BadContinue()
	}
	return Ref{Namespace: namespace, Name: name}, nil
}

// BadContinue is the error for a continue token that no page gave.
func BadContinue() error {
	return Invalidf("the continue token is not one that a page gave; start the list again without it")
}
