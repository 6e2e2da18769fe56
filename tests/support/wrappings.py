"""The ways in which a text changes between a program and the person who is asked for help."""

import email.message
import html
import re
import textwrap


def each_line(template):
    return lambda text, random: "".join(template.format(line) + "\n" for line in text.splitlines())


def wrapped(text, random, quote=""):
    options = {
        "break_long_words": False,
        "break_on_hyphens": False,
        "initial_indent": quote,
        "subsequent_indent": quote,
    }
    width = random.choice([68, 72, 76, 80, 100])
    return "".join(f"{textwrap.fill(line, width, **options)}\n" for line in text.splitlines())


def by_a_terminal(text, random):
    width = random.choice([80, 120])
    lines = text.expandtabs().splitlines()
    if sum(len(line) // width for line in lines) < 2:
        # One break alone does not show that the line had not ended there.
        return text
    return "".join(f"{line[at : at + width]}\n" for line in lines for at in range(0, len(line) or 1, width))


def typeset(text, random):
    text = re.sub(r"(?<!\w)'", "\u2018", text).replace("'", "\u2019")
    return re.sub(r'(?<!\w)"', "\u201c", text).replace('"', "\u201d").replace("\t", "\xa0" * 4).replace("  ", " \xa0")


def coloured(text, random):
    return "\x1b]0;a title\x07\x1b[?2004l" + re.sub(r"\b(WARN|ERROR|failed|mlx\w+)\b", "\x1b[01;31m\\1\x1b[0m", text)


def as_html(text, random):
    template = random.choice(["<p>{}</p>\n", "<div><span>{}</span></div>", "{}<br>\n"])
    body = "".join(template.format(html.escape(line).replace("  ", "&nbsp; ")) for line in text.splitlines())
    return f"<html><body>{body}</body></html>"


def as_mail(text, random):
    message = email.message.EmailMessage()
    message["From"], message["Subject"] = "admin@site.example", "The job fails"
    message.set_content(as_html(text, random), subtype="html", cte=random.choice(["quoted-printable", "base64"]))
    return message.as_string()


# These take any text, also one that is a web page already.
ENCODINGS = {
    "crlf": lambda text, random: text.replace("\n", "\r\n").encode(),
    "bom": lambda text, random: text.encode("utf-8-sig"),
    "utf-16": lambda text, random: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text, random: f"Caf\xe9 \u2013 help\n{text}".encode("cp1252"),
}
WRAPPINGS = {
    "fence": lambda text, random: f"Any idea?\n\n{random.choice(['```', '```text', '~~~'])}\n{text}```\nThanks\n",
    "quote": each_line("> {}"),
    "quoted twice": each_line("> > {}"),
    "reflowed": wrapped,
    "reflowed and quoted": lambda text, random: wrapped(text, random, "> "),
    "broken by a terminal": by_a_terminal,
    "blank rows": each_line("{}\n"),
    "typeset": typeset,
    "typeset in windows-1252": lambda text, random: typeset(text, random).encode("cp1252"),
    "colours": coloured,
    "html": as_html,
    "mail": as_mail,
    "github actions": each_line("2026-03-04T09:21:07.1142090Z {}"),
    "jenkins": each_line("[2026-03-04T09:21:07.114Z] {}"),
    "journal": each_line("Mar 04 09:21:07 node09 job.sh[4711]: {}"),
    "pdsh": each_line("node09: {}"),
    "clush -b": lambda text, random: f"---------------\nnode09\n---------------\n{text}",
    "mpirun": each_line("[1,3]<stderr>:{}"),
    "srun": each_line(" 3: {}"),
    "kubectl": each_line("[pod/trainer-3/main] {}"),
    "ray": each_line("\x1b[36m(RayTrainWorker pid=4711, ip=192.0.2.9)\x1b[0m {}"),
    **ENCODINGS,
}


def write_wrapped(path, text, name, random):
    content = WRAPPINGS[name](text, random)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
