// The blocks of the appendix. Each is a dictionary whose `type` is a key of `renderers`.
#import "parts.typ": *

// A view's photo with a box around each person. Positions are fractions of the visible part.
#let draw-view(view) = layout(area => {
  let width = calc.min(area.width, 52mm * view.aspect)
  let height = width / view.aspect
  box(width: width, height: height, clip: true, fill: rgb("#39434c"), {
    if view.image != none {
      let full-height = height * (1 + view.top_crop)
      place(bottom + left, image(view.image, width: width, height: full-height, fit: "stretch", alt: view.caption))
    }
    for person in view.boxes {
      place(top + left, dx: person.x * width, dy: person.y * height, rect(
        width: person.width * width,
        height: person.height * height,
        stroke: 0.6pt + rgb(person.color),
      ))
    }
  })
  block(above: 0.5em, {
    strong(text(size: 0.9em, view.caption))
    linebreak()
    if view.logo != none { box(baseline: 1pt, image(view.logo, height: 0.8em, alt: "Mapillary")) + [ ] }
    text(size: 0.75em, fill: muted, view.credit)
  })
})

#let renderers = (
  heading: part => heading(level: 2, part.text),
  text: part => block(sticky: true, part.text),
  note: part => block(note(part.text)),
  table: data-table,
  image: part => align(center, image(part.image, width: part.width * 100%, alt: part.description)),
  views: part => block(breakable: false, grid(columns: (1fr, 1fr), gutter: 4mm, ..part.views.map(draw-view))),
)

#let draw-appendix(parts) = {
  heading(level: 1, [Appendix: the full report])
  for part in parts { (renderers.at(part.type))(part) }
}
