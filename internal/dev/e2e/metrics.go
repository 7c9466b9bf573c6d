package e2e

import (
	"strconv"
	"strings"
)

// Metrics returns the server's samples, by name and labels as /metrics writes them.
func (s *Server) Metrics() map[string]float64 {
	_, page := s.Get("/metrics")
	samples := map[string]float64{}
	for line := range strings.Lines(page) {
		if at := strings.LastIndexByte(line, ' '); at > 0 && line[0] != '#' {
			samples[line[:at]], _ = strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
		}
	}
	return samples
}
