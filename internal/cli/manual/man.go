package manual

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/daplharness/dtestx/internal/base/lazy"
)

const manTail = `.SH ENVIRONMENT
.TP
.B DAT_OVERRIDE
The registry file, in place of the system's dat.conf.
.TP
.B DAPL_*
The providers' settings. One that is out of range is exit 2. In check and explore, a case's needs win over them.
.TP
.B XDG_CACHE_HOME
Where the preloaded libraries are unpacked. The default is ~/.cache.
.SH SEE ALSO
.BR dat.conf (5),
.BR dapltest (1),
.BR dtest (1),
.BR ibv_devinfo (1)
`

// Man is the man page of app, installed under name.
func Man(app *cli.App, name, version string) string {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"%s %s\"\n.SH NAME\n%[2]s \\- %[4]s\n", roff(strings.ToUpper(name)), roff(name),
		roff(version), roff(app.Usage))
	fmt.Fprintf(&page, ".SH SYNOPSIS\n.B %s\n[\\-s|\\-c] [flags]\n.br\n.B %[1]s\nCOMMAND [flags]\n", roff(name))
	for i, c := range commandsOf(app) {
		if i == 1 {
			page.WriteString(".SH COMMANDS\n")
		}
		if c.Name == "" {
			page.WriteString(".SH DESCRIPTION\n")
		} else {
			fmt.Fprintf(&page, ".SS %s\n%s.\n", roff(strings.TrimSpace(fmt.Sprint(name, " ", c.Name, " [flags] ", c.Operands))),
				roff(capital(c.Usage)))
		}
		writeProse(&page, Rename(c.Description, name))
		for _, f := range c.Flags {
			fmt.Fprintf(&page, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", roff(strings.Join(f.Spellings, ", ")), roff(f.Value),
				roff(f.Usage))
			if f.Default != "" {
				fmt.Fprintf(&page, " (default: %s)", roff(f.Default))
			}
			page.WriteString("\n")
		}
	}
	return page.String() + manTail
}

var exampleCommand = lazy.Regexp(`(?m)^( +(?:\S+=\S+ )*)dtestx `)

// Rename makes the examples in a description call the program by name.
func Rename(description, name string) string {
	return exampleCommand().ReplaceAllString(description, "${1}"+name+" ")
}

// writeProse fills paragraphs, and leaves indented lines as they are.
func writeProse(page *strings.Builder, text string) {
	page.WriteString(".PP\n")
	for line := range strings.SplitSeq(text, "\n") {
		switch {
		case strings.TrimSpace(line) == "":
			page.WriteString(".PP\n")
		case strings.HasPrefix(line, " "):
			fmt.Fprintf(page, ".nf\n%s\n.fi\n", roff(line))
		default:
			page.WriteString(roff(line) + "\n")
		}
	}
}

var roffEscaper = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "^", `\(ha`, "\n",
	" ")

// roff makes text literal, also at the start of a line.
func roff(text string) string {
	if strings.HasPrefix(text, ".") {
		return `\&` + roffEscaper.Replace(text)
	}
	return roffEscaper.Replace(text)
}

func capital(text string) string {
	first := min(1, len(text))
	return strings.ToUpper(text[:first]) + text[first:]
}
