package main

import (
	"fmt"
	"math/rand"
	"strings"
)

// A node is a scalar as it is written, a list or an object.
type (
	node   any
	list   []node
	object []field
	field  struct {
		key   string
		value node
	}
)

// A generator makes configs that are mostly sound, so that each odd value decides the verdict alone.
type generator struct {
	*rand.Rand
	oddity  float64
	anchors map[string]int
}

func (g *generator) chance(p float64) bool { return g.Float64() < p }

// pick chooses among values separated by " | ".
func (g *generator) pick(values string) string {
	all := strings.Split(values, " | ")
	return all[g.Intn(len(all))]
}

func (g *generator) value(usual, odd string) node {
	switch {
	case g.chance(g.oddity):
		return g.pick(odd)
	case g.chance(g.oddity / 8):
		return g.pick(`~ |  | [] | {} | [a] | "null" | !!str 5 | !!int "7" | !!int x | !!float 3 | !own 4 | !!null x | ` +
			`!!binary YQ== | !!binary "*" | 2024-01-01 | *nowhere | "a\/b" | "it\'s" | 'it''s' | a?b | "\u0041" | <<`)
	}
	return g.pick(usual)
}

func (g *generator) maybe(o *object, p float64, key string, value func() node) {
	if g.chance(p) {
		*o = append(*o, field{key, value()})
	}
}

func (g *generator) scalar(o *object, p float64, key, usual, odd string) {
	g.maybe(o, p, key, func() node { return g.value(usual, odd) })
}

func (g *generator) flag(o *object, p float64, key string) {
	g.scalar(o, p, key, "true | true | false", `yes | "on" | N | off | "true" | tRUE | 1 | TRUE`)
}

func (g *generator) count(o *object, p float64, depth int) {
	g.scalar(o, p, "maxapplications", fmt.Sprintf("%d | %d | %d", 40-depth*8, 40-depth*8, 44-depth*4),
		`0 | 1 | 99 | -1 | "5" | 0x10 | 010 | 08 | 1_0 | 1e1 | 5.7 | .5 | -0.5 | -2.5 | 0b11 | 0o17 | +3 | .inf | .nan | `+
			`18446744073709551615 | 99999999999999999999 | ten`)
}

func (g *generator) several(most int, item func(index int) node) node {
	items := list{}
	for i, n := 0, 1+g.Intn(most); i < n && !g.chance(g.oddity/2); i++ {
		items = append(items, item(i))
		if g.chance(g.oddity / 4) {
			items = append(items, "~")
		}
	}
	return items
}

// finish spoils an object now and then, and shares it through an anchor or a merge.
func (g *generator) finish(kind string, o object) node {
	if len(o) > 0 && g.chance(g.oddity/6) {
		o = append(o, field{g.pick("extra | Name | ~ | " + o[0].key), "1"})
	}
	if known := g.anchors[kind]; known > 0 && g.chance(0.15) {
		alias := fmt.Sprintf("*%s%d", kind, g.Intn(known))
		switch g.Intn(4) {
		case 0:
			return alias
		case 1:
			return append(o, field{"<<", list{alias, fmt.Sprintf("*%s0", kind)}})
		}
		return append(object{{"<<", alias}}, o...)
	}
	if g.chance(0.2) {
		g.anchors[kind]++
		return anchored{fmt.Sprintf("%s%d", kind, g.anchors[kind]-1), o}
	}
	return o
}

func (g *generator) amounts(size int) node {
	const odd = `0 | 1.5 | -1 | 500m | 1K | 1ki | 2 Gi | " 3 " | 1e3 | 7Ei | 8Ei | 9P | 10P | "" | 010 | 1mi | 9223372036854775807`
	o := object{}
	g.scalar(&o, 0.7, "vcore", fmt.Sprintf("%d | %d000m | %d", size, size, size*2), odd)
	g.scalar(&o, 0.7, "memory", fmt.Sprintf("%dGi | %dG | %dMi", size, size, size*2048), odd)
	g.scalar(&o, 0.15, "nvidia.com/gpu", fmt.Sprintf("%d | 0", size), odd)
	return g.finish("amounts", o)
}

func (g *generator) resources(depth int) node {
	o := object{}
	g.maybe(&o, 0.5, "guaranteed", func() node { return g.amounts(64 >> (2 * depth)) })
	g.maybe(&o, 0.7, "max", func() node { return g.amounts(256 >> depth) })
	return o
}

const oddNames = `'*' | ann | a@b.c | a/b#c | a:b | svc$ | a$b | 9a | "a b" | é | _x | a.b | ""`

func (g *generator) limits(depth int) node {
	return g.several(2, func(index int) node {
		names := func() node { return list{g.value([]string{"ann | bob", "cy | cy | '*'"}[index], oddNames)} }
		o := object{}
		g.scalar(&o, 0.3, "limit", "quota", `12 | "a: b"`)
		g.maybe(&o, 0.9, "users", names)
		g.maybe(&o, 0.5, "groups", names)
		g.maybe(&o, 0.6, "maxresources", func() node { return g.amounts(32 >> depth) })
		g.count(&o, 0.85, depth)
		return g.finish("limit", o)
	})
}

func (g *generator) queue(name string, depth int) node {
	const oddACLs = `" * " | "a  b" | "a b c" | "a b " | "a\tb" | "a\u00a0b\u2003c" | " " | "a, b c" | *`
	o, sometimes := object{}, 0.5
	if depth == 0 {
		sometimes = g.oddity
	}
	g.scalar(&o, 1-g.oddity/4, "name", name, `ROOT | Root | A | a | a.b | a:b | "a b" | é | 010 | `+
		strings.Repeat("q", 64)+" | "+strings.Repeat("q", 65))
	g.flag(&o, 0.3, "parent")
	g.maybe(&o, sometimes, "resources", func() node { return g.resources(depth) })
	g.count(&o, []float64{0.02, 0.04, 0.3, 0.8}[depth], depth)
	g.scalar(&o, 0.3, g.pick("submitacl | adminacl"), `'*' | ann,bob ops | " ops"`, oddACLs)
	g.maybe(&o, 0.1, "properties", func() node { return object{{"priority.offset", g.value("10", "x")}} })
	g.maybe(&o, 0.15, "childtemplate", func() node { return object{{"resources", g.resources(depth)}} })
	g.maybe(&o, 0.25, "limits", func() node { return g.limits(depth) })
	g.maybe(&o, []float64{0.95, 0.5, 0.3, 0}[depth], "queues", func() node {
		return g.several(2, func(index int) node { return g.queue("ab"[index:index+1], depth+1) })
	})
	return g.finish("queue", o)
}

func (g *generator) pattern() node {
	text := ""
	for n := 1 + g.Intn(4); n > 0; n-- {
		text += g.pick(`a | .* | ^ | $ | + | ? | * | ( | ) | (a) | (?: | (?i) | (?x) | (?-) | (?i-s: | (?=a) | (?P<n>a) | (?<m>a) | ` +
			`[ | ] | [a-z] | [z-a] | [^] | [[:alpha:]] | [[:nope:]] | [a&&b] | [\d-z] | [a-\d] | { | {2} | {3,2} | {,2} | {40} | ` +
			`{1001} | {01} | \ | \d | \1 | \12 | \0 | \b | \Z | \z | \Q | \E | \pL | \p{Greek} | \p{Nope} | \x41 | \x{110000} | \- | \é | |`)
	}
	return "'" + text + "'"
}

func (g *generator) rule() node {
	o := object{}
	g.scalar(&o, 1, "name", "fixed | fixed | tag | user | provided", "Fixed | USER | recovery | test | other | a-b")
	g.scalar(&o, 0.95, "value", "a | b | root.a | a.b | new", `root | ROOT.A | rooted | a..b | "a b" | A | root.a.b.c`)
	g.flag(&o, 0.9, "create")
	g.maybe(&o, 0.3, "filter", func() node {
		filter := object{}
		g.scalar(&filter, 0.6, "type", "allow | deny", `ALLOW | block | ""`)
		g.maybe(&filter, 0.8, g.pick("users | groups"), func() node {
			return []node{list{g.pattern()}, list{g.value("ann", oddNames)}, list{"'('", "bob"}}[g.Intn(3)]
		})
		return filter
	})
	g.maybe(&o, 0.3, "parent", g.rule)
	return g.finish("rule", o)
}

func (g *generator) partition(index int) node {
	o := object{}
	g.scalar(&o, 0.9, "name", []string{"default", "gpu"}[index], `DEFAULT | "" | GPU | "a b"`)
	g.maybe(&o, 1-g.oddity, "queues", func() node {
		if g.chance(0.15) {
			return g.several(2, func(index int) node { return g.queue("ab"[index:index+1], 1) })
		}
		return list{g.queue("root", 0)}
	})
	g.maybe(&o, 0.4, "placementrules", func() node { return g.several(2, func(int) node { return g.rule() }) })
	g.maybe(&o, 0.1, "limits", func() node { return g.limits(0) })
	g.maybe(&o, 0.15, "preemption", func() node {
		preemption := object{}
		g.flag(&preemption, 0.9, "enabled")
		g.flag(&preemption, 0.1, "quotapreemptionenabled")
		return preemption
	})
	g.maybe(&o, 0.2, "nodesortpolicy", func() node {
		weight := g.value("1 | 2.5", `-1 | -0.0 | "1" | .nan | -.inf | 1e999 | 0x2 | 1.`)
		return object{{"type", g.value("fair | binpacking", "Fair | best")}, {"resourceweights", object{{"vcore", weight}}}}
	})
	g.maybe(&o, 0.02, "usergroupresolver", func() node { return object{{"type", g.value("echo", "other")}} })
	g.scalar(&o, 0.02, "statedumpfilepath", `""`, "~")
	return o
}

func generate(random *rand.Rand) string {
	g := &generator{random, []float64{0, 0.01, 0.03, 0.08}[random.Intn(4)], map[string]int{}}
	partitions := list{g.partition(0)}
	if g.chance(0.1) {
		partitions = append(partitions, g.partition(1))
	}
	return g.save(g.block(object{{"partitions", partitions}}, "")[1:] + "\n")
}
