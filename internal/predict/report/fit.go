package report

import "strings"

// section is a part of a page whose rows can be dropped, last first, to keep within a size limit.
type section struct {
	open, close string
	count       int
	// row renders one row. It is not called for most of the rows that are dropped.
	row func(i int) string
	// omitted accounts for the rows from this one on. It is longest for row 0.
	omitted func(from int) string
	// reserve is how many bytes of rows are kept for this section whatever comes before it.
	reserve int
}

// fit writes the intro and as many whole rows of each section as the limit allows, in bytes.
func fit(intro string, limit int, sections ...section) string {
	room := limit - len(intro)
	for _, s := range sections {
		if s.count > 0 {
			room -= len(s.open) + len(s.omitted(0)) + len(s.close)
		}
	}
	kept := make([][]string, len(sections))
	for i, s := range sections {
		room -= s.take(&kept[i], min(room, s.reserve))
	}
	var page strings.Builder
	page.WriteString(intro)
	for i, s := range sections {
		if s.count == 0 {
			continue
		}
		room -= s.take(&kept[i], room)
		page.WriteString(s.open + strings.Join(kept[i], ""))
		if len(kept[i]) < s.count {
			page.WriteString(s.omitted(len(kept[i])))
		}
		page.WriteString(s.close)
	}
	return page.String()
}

// take adds the section's next rows to kept while they fit, and returns the bytes that they use.
func (s section) take(kept *[]string, room int) (used int) {
	for len(*kept) < s.count {
		row := s.row(len(*kept))
		if used+len(row) > room {
			break
		}
		*kept = append(*kept, row)
		used += len(row)
	}
	return used
}
