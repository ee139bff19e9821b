package manual

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// listProviders is shell that prints the provider names, without running the program.
const listProviders = `echo soft-ucm soft-scm soft-cma; ` +
	`sed -n 's/^\([[:alnum:]_.-]\{1,\}\)[[:blank:]]\{1,\}u2\.0.*/\1/p' ` +
	`"${DAT_OVERRIDE:-/etc/dat.conf}" 2>/dev/null`

func (f flag) takesProvider() bool { return slices.Contains(f.Spellings, "-P") }

func function(name string) string { return "_" + strings.ReplaceAll(name, "-", "_") }

const bashScript = `# bash completion for %[1]s
%[2]s() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} flags words=
	case ${COMP_WORDS[1]} in
%[3]s	esac
	if [[ $previous == -P || $previous == --provider ]]; then
		words=$(%[5]s)
	elif [[ $word == -* ]]; then
		words=$flags
	elif ((COMP_CWORD == 1)); then
		words='%[4]s'
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F %[2]s %[1]s
`

// Bash is the bash completion of app, installed under name.
func Bash(app *cli.App, name string) string {
	var cases strings.Builder
	var names []string
	commands := commandsOf(app)
	for _, c := range append(commands[1:], commands[0]) {
		var spellings []string
		for _, f := range c.Flags {
			spellings = append(spellings, f.Spellings...)
		}
		pattern := "*"
		if c.Name != "" {
			pattern, names = c.Name, append(names, c.Name)
		}
		fmt.Fprintf(&cases, "\t%s) flags='%s' ;;\n", pattern, strings.Join(spellings, " "))
	}
	return fmt.Sprintf(bashScript, name, function(name), &cases, strings.Join(names, " "), listProviders)
}

const zshScript = `#compdef %s

local -a providers subcommands
providers=($(%s))
subcommands=(
%s)

case $words[2] in
%s*)
	_arguments%s \
		'1: :{_describe command subcommands}'
	;;
esac
`

// Zsh is the zsh completion of app, installed under name.
func Zsh(app *cli.App, name string) string {
	var described, cases strings.Builder
	commands := commandsOf(app)
	for _, c := range commands[1:] {
		fmt.Fprintf(&described, "\t%s\n", singleQuoted(c.Name+":"+c.Usage))
		operands := ""
		if strings.Contains(c.Operands, "CMD") {
			operands = ` '*:: :_normal'`
		} else if c.Operands != "" {
			operands = ` '*: :_files'`
		}
		fmt.Fprintf(&cases, "%s)\n\tshift words\n\t((CURRENT--))\n\t_arguments -S%s%s\n\t;;\n", c.Name, zshFlags(c.Flags),
			operands)
	}
	return fmt.Sprintf(zshScript, name, listProviders, &described, &cases, zshFlags(commands[0].Flags))
}

var zshEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`)

func zshFlags(flags []flag) string {
	var specs strings.Builder
	for _, f := range flags {
		value := ""
		if f.takesProvider() {
			value = ":provider:{compadd -a providers}"
		} else if f.Value != "" {
			value = ":" + zshEscaper.Replace(f.Value) + ":_files"
		}
		for _, spelling := range f.Spellings {
			specs.WriteString(" \\\n\t\t" + singleQuoted("*"+spelling+"["+zshEscaper.Replace(f.Usage)+"]"+value))
		}
	}
	return specs.String()
}

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
