package manifest

import (
	"strconv"

	"github.com/valyala/fastjson"
)

var parsers fastjson.ParserPool

// UnmarshalJSON keeps whole numbers as int64, which encoding/json would turn into floats. Every
// rendered object comes this way, so it uses a parser that is several times quicker.
func (o *Object) UnmarshalJSON(data []byte) error {
	parser := parsers.Get()
	defer parsers.Put(parser)
	fields, err := parser.ParseBytes(data)
	if err != nil {
		return err
	}
	o.File, o.Line = string(fields.GetStringBytes("file")), fields.GetInt("line")
	o.Ambiguity = string(fields.GetStringBytes("ambiguity"))
	if content := fields.Get("content"); content != nil {
		o.Content, _ = plainValue(content).(map[string]any)
	}
	return nil
}

func plainValue(value *fastjson.Value) any {
	switch value.Type() {
	case fastjson.TypeObject:
		members := value.GetObject()
		content := make(map[string]any, members.Len())
		members.Visit(func(key []byte, member *fastjson.Value) { content[string(key)] = plainValue(member) })
		return content
	case fastjson.TypeArray:
		items := make([]any, len(value.GetArray()))
		for i, item := range value.GetArray() {
			items[i] = plainValue(item)
		}
		return items
	case fastjson.TypeString:
		return string(value.GetStringBytes())
	case fastjson.TypeNumber:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		// fastjson's own conversion may be off in the last digit.
		number, _ := strconv.ParseFloat(value.String(), 64)
		return number
	case fastjson.TypeNull:
		return nil
	default:
		return value.GetBool()
	}
}
