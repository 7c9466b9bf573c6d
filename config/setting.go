package config

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/signalbox-dev/signalbox/internal/resource"
)

// setting is one key that holds a value rather than more keys.
type setting struct {
	key   string
	field reflect.StructField
	// index leads from Config to the field. It is nil inside a map or list, which only a file can fill.
	index []int
}

// settings lists every key of Config, in the order of declaration.
func settings() []setting { return settingsOf(reflect.TypeFor[Config](), "", []int{}) }

func settingsOf(section reflect.Type, prefix string, index []int) []setting {
	var all []setting
	for _, field := range keyedFields(section) {
		s := setting{key: join(prefix, keyOf(field)), field: field}
		if index != nil {
			s.index = slices.Concat(index, field.Index)
		}
		switch t := field.Type; {
		case t.Kind() == reflect.Struct && len(keyedFields(t)) > 0:
			all = append(all, settingsOf(t, s.key, s.index)...)
		case takesText(t):
			all = append(all, s)
		default:
			s.index = nil
			all = append(all, s)
			for ; !takesText(t) && t.Kind() != reflect.Struct; t = t.Elem() {
				s.key += map[reflect.Kind]string{reflect.Map: ".<name>", reflect.Slice: "[]"}[t.Kind()]
			}
			if !takesText(t) {
				all = append(all, settingsOf(t, s.key, nil)...)
			}
		}
	}
	return all
}

// keyedFields returns the fields of a struct that have keys, with those of inline structs in place.
func keyedFields(section reflect.Type) []reflect.StructField {
	var fields []reflect.StructField
	for field := range section.Fields() {
		switch tag := field.Tag.Get("yaml"); tag {
		case "", "-":
		case ",inline":
			for _, inner := range keyedFields(field.Type) {
				inner.Index = slices.Concat(field.Index, inner.Index)
				fields = append(fields, inner)
			}
		default:
			fields = append(fields, field)
		}
	}
	return fields
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return key
}

func join(prefix, key string) string { return strings.TrimPrefix(prefix+"."+key, ".") }

// variable returns the name of the setting's environment variable, if it can have one.
func (s setting) variable() string {
	if s.index == nil {
		return ""
	}
	if name := s.field.Tag.Get("env"); name != "" {
		return name
	}
	return "SIGNALBOX_" + strings.ToUpper(spell(s.key, '_'))
}

// flag returns the name of the setting's flag, if it has one.
func (s setting) flag() string {
	if s.index == nil || s.field.Tag.Get("flag") != "true" {
		return ""
	}
	return spell(s.key, '-')
}

// spell turns github.appID into github-app-id.
func spell(key string, separator rune) string {
	var spelled strings.Builder
	afterLower := false
	for _, letter := range key {
		if letter == '.' || afterLower && unicode.IsUpper(letter) {
			spelled.WriteRune(separator)
		}
		if letter != '.' {
			spelled.WriteRune(unicode.ToLower(letter))
		}
		afterLower = unicode.IsLower(letter)
	}
	return spelled.String()
}

func unmarshalsText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// takesText reports whether one piece of text can give a value of this type.
func takesText(t reflect.Type) bool {
	switch {
	case unmarshalsText(t):
		return true
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice:
		return takesText(t.Elem())
	}
	return t.Kind() != reflect.Struct && t.Kind() != reflect.Map
}

// setText parses text into target. A list's items are separated by commas.
func setText(target reflect.Value, text string) error {
	if unmarshaler, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return unmarshaler.UnmarshalText([]byte(text))
	}
	switch kind := target.Kind(); {
	case target.Type() == reflect.TypeFor[time.Duration]():
		duration, err := resource.ParseDuration(text)
		target.SetInt(int64(duration))
		return err
	case kind == reflect.String:
		target.SetString(text)
	case kind == reflect.Bool:
		return setBool(target, text)
	case target.CanInt():
		number, err := strconv.ParseInt(text, 10, target.Type().Bits())
		if err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
		target.SetInt(number)
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return setText(target.Elem(), text)
	case kind == reflect.Slice:
		return setList(target, strings.FieldsFunc(text, func(r rune) bool { return r == ',' }))
	default:
		return fmt.Errorf("a %s cannot be configured", target.Type())
	}
	return nil
}

func setBool(target reflect.Value, text string) error {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		target.SetBool(true)
	case "false", "no", "off", "0":
		target.SetBool(false)
	default:
		return fmt.Errorf("%q is neither true nor false", text)
	}
	return nil
}

func setList(target reflect.Value, items []string) error {
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	var err error
	for i, item := range items {
		err = errors.Join(err, setText(target.Index(i), strings.TrimSpace(item)))
	}
	return err
}
