// The brief: two pages, and an optional appendix. sidewalk_app/exports/brief writes content.json.
#import "parts.typ": *
#import "map.typ": draw-legend, draw-map
#import "appendix.typ": draw-appendix

#let brief = json("content.json")
#let text-sizes = (11pt, 10.5pt, 10pt, 9.5pt, 9pt, 8.5pt, 8pt, 7.5pt, 7pt)

#set document(title: brief.title)
#set text(font: "Libertinus Serif", size: 10pt, fill: ink, lang: "en")
#set par(leading: 0.55em, spacing: 0.85em)
#set list(spacing: 0.75em)
#set page(
  paper: if brief.paper == "letter" { "us-letter" } else { "a4" },
  margin: (x: 18mm, top: 17mm, bottom: 18mm),
  header: if brief.simulated {
    align(center, text(fill: accent, weight: "bold", [SIMULATED DATA: a made-up city, not a real place]))
  },
  footer: context text(size: 8pt, fill: muted, [#brief.footer #h(1fr) #counter(page).display()]),
)
#show heading.where(level: 1): set text(size: 1.5em)
#show heading.where(level: 2): set text(size: 1.05em)
#show heading.where(level: 2): set block(above: 1.35em, below: 0.7em)

#let draw-places(places) = grid(
  columns: (auto, 1fr),
  column-gutter: 0.5em,
  row-gutter: 0.7em,
  ..places.rows.map(row => (
    marker(row.marker, places.kind),
    {
      set par(leading: 0.42em)
      text(size: 0.95em, row.label)
      linebreak()
      note(row.detail)
    },
  )).flatten(),
)

#fit-page(text-sizes, {
  heading(level: 1, brief.title)
  block(text(size: 0.92em, fill: muted, brief.imagery))
  block(width: 100%, fill: rgb("#fbf1e8"), stroke: (left: 2.5pt + accent), inset: 0.85em, {
    set text(size: 1.1em)
    for sentence in brief.answer { par(sentence) }
    par(text(size: 0.86em, style: "italic", brief.trust))
  })
  if brief.findings != () {
    heading(level: 2, [Main findings])
    list(..brief.findings)
  }
  if brief.map != none {
    let width = if brief.map.markers == () { 100% } else { 104mm }
    block(above: 1.3em, grid(
      columns: (width, 1fr),
      column-gutter: if brief.map.markers == () { 0mm } else { 5mm },
      layout(area => stack(spacing: 2mm, draw-map(brief.map, area.width), draw-legend(brief.map.legend))),
      {
        for places in brief.place_lists {
          block(above: 1.3em, below: 0.7em, strong(places.heading))
          draw-places(places)
        }
        if brief.map_key != "" { block(above: 1.1em, note(brief.map_key)) }
      },
    ))
  }
  block(above: 1em, note(brief.score_meaning))
})

#pagebreak()

#fit-page(text-sizes, {
  if brief.seats != none {
    heading(level: 2, brief.seats.heading)
    par(brief.seats.introduction)
    draw-places(brief.seats)
    block(note(brief.seats.notes.join(" ")))
  }
  if brief.comparison != none {
    heading(level: 2, brief.comparison.heading)
    par(brief.comparison.summary)
    if brief.comparison.table != none { data-table(brief.comparison.table) }
    block(note(brief.comparison.notes.join(" ")))
  }
  if brief.times != none {
    heading(level: 2, [When the photos were taken])
    data-table(brief.times.table)
    block(note(brief.times.note))
  }
  if brief.notes != "" {
    heading(level: 2, [Notes])
    // Line breaks are kept only while they are few, so that the notes fit on the page.
    let lines = brief.notes.split("\n").filter(line => line.trim() != "")
    if lines.len() > 10 { par(lines.join(" ")) } else { for line in lines { par(line) } }
  }
  heading(level: 2, [How far to trust this])
  par(brief.trust)
  list(..brief.limits)
})

#if brief.appendix != () {
  pagebreak()
  draw-appendix(brief.appendix)
}
