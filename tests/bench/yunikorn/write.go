package main

import (
	"strings"
	"unicode/utf16"
)

type anchored struct {
	name  string
	value node
}

// block writes what follows a key's colon or a list's dash.
func (g *generator) block(n node, indent string) string {
	text := ""
	if indent == "" || !g.chance(0.12) {
		switch n := n.(type) {
		case anchored:
			return " &" + n.name + g.block(n.value, indent)
		case list:
			for _, item := range n {
				text += "\n" + indent + "-" + g.block(item, indent+"  ")
			}
		case object:
			for _, f := range n {
				text += "\n" + indent + f.key + ":" + g.block(f.value, indent+"  ")
			}
		}
	}
	if text == "" {
		return " " + flow(n)
	}
	return text
}

func flow(n node) string {
	var parts []string
	switch n := n.(type) {
	case anchored:
		return "&" + n.name + " " + flow(n.value)
	case list:
		for _, item := range n {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case object:
		for _, f := range n {
			parts = append(parts, f.key+": "+flow(f.value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return n.(string)
}

// save does to a text what editors, scripts and slips of the finger do.
func (g *generator) save(text string) string {
	if g.chance(0.25) {
		line := g.pick("checksum:  | checksum:  | # checksum:  | checksum:") + " "
		line += g.pick(`TODO |  | "` + strings.Repeat("A", 64) + `" | ` + strings.Repeat("0F", 32) + " | " + strings.Repeat("é", 40))
		text = []string{line + "\n" + text, text + line, text + line + "\n\n", "# " + line + "\n" + text + line}[g.Intn(4)]
	}
	if g.chance(0.15) {
		text = g.pick("---\n | %YAML 1.1\n---\n | %YAML 1.2\n---\n | # a\n\t# b\n | \ufeff | \n | ---\n---\n") + text
	}
	if g.chance(0.1) {
		text += g.pick("...\n | ---\nbroken: [\n | # end | \t\n | ---\n")
	}
	if g.chance(0.2) {
		runes := []rune(text)
		at := g.Intn(len(runes))
		slip := g.pick("\t | \n |   | : | , | # |  #c | ' | \" | ! | !a, | & | ? | - | [ | } | | | >\n | \\ | % | \x01 | \u0085 | ")
		text = string(runes[:at]) + slip + []string{string(runes[at:]), string(runes[at+1:]), ""}[g.Intn(3)]
	}
	if g.chance(0.1) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if g.chance(0.02) {
		wide := []byte{0xff, 0xfe}
		for _, unit := range utf16.Encode([]rune(strings.TrimPrefix(text, "\ufeff"))) {
			wide = append(wide, byte(unit), byte(unit>>8))
		}
		return string(wide)
	}
	return text
}
