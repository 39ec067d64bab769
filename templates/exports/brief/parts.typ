// The colors and the components that the brief and its appendix share.
#let ink = rgb("#1d2329")
#let muted = rgb("#5b6670")
#let rule = rgb("#c9ced2")
#let accent = rgb("#c2410c")
#let marker-colors = (gathering: accent, passing: rgb("#1f5c99"), seats: rgb("#1b6b45"), plain: muted)

#let note(body) = text(size: 0.86em, fill: muted, body)

#let marker(label, kind) = box(circle(
  radius: 6.6pt,
  inset: 0pt,
  fill: marker-colors.at(kind),
  stroke: 0.9pt + white,
  align(center + horizon, text(size: 8.5pt, weight: "bold", fill: white, label)),
))

// The first `data.text_columns` columns hold text and take the spare width. The others hold numbers.
#let data-table(data) = {
  set text(size: 0.9em)
  set par(justify: false)
  show table: it => block(breakable: data.rows.len() > 15, it)
  table(
    columns: range(data.header.len()).map(index => if index < data.text_columns { 1fr } else { auto }),
    align: (index, _) => if index < data.text_columns { left } else { right },
    inset: (x: 0.45em, y: 0.42em),
    stroke: (_, row) => (bottom: if row == 0 { 0.6pt + ink } else { 0.3pt + rule }),
    table.header(..data.header.map(strong)),
    ..data.rows.flatten(),
  )
}

// Sets `body` in the largest of `sizes` at which it fits on the page.
#let fit-page(sizes, body) = layout(area => {
  let build(size) = block(width: area.width, text(size: size, body))
  let size = sizes.find(size => measure(build(size)).height <= area.height)
  build(if size == none { sizes.last() } else { size })
})
