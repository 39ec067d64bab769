// The brief's map. Its text is set here and not in the image, so that every script has a font.
#import "parts.typ": *

#let place-centered(x, y, body) = place(top + left, dx: x, dy: y, box(width: 0pt, height: 0pt, {
  place(center + horizon, box(width: 60mm, align(center, body)))
}))

#let draw-map(data, width) = {
  let height = width / data.aspect
  box(width: width, height: height, clip: true, stroke: 0.5pt + rule, {
    image(data.image, width: 100%, height: 100%, alt: data.description)
    for label in data.street_labels {
      let name(..options) = text(size: 6.8pt, style: "italic", ..options, label.text)
      for layer in (name(stroke: 1.6pt + white), name(fill: ink)) {
        place-centered(label.x * width, label.y * height, rotate(label.angle * 1deg, layer))
      }
    }
    for point in data.markers {
      let position = (point.x * width, point.y * height)
      let anchor = (point.anchor_x * width, point.anchor_y * height)
      place(top + left, line(start: anchor, end: position, stroke: 0.8pt + ink))
      place-centered(..anchor, circle(radius: 1.5pt, fill: ink, stroke: 0.4pt + white))
    }
    for point in data.markers {
      place-centered(point.x * width, point.y * height, marker(point.marker, point.kind))
    }
    place(bottom + left, dx: 2mm, dy: -2mm, stack(
      spacing: 1mm,
      text(size: 7pt, data.scale.label),
      line(length: data.scale.fraction * width, stroke: 1.2pt + ink),
    ))
  })
}

#let draw-legend(data) = {
  set text(size: 7.5pt)
  set par(leading: 0.45em)
  strong(data.title)
  h(0.6em)
  data.classes.map(entry => box({
    box(width: 7pt, height: 7pt, baseline: 1pt, fill: rgb(entry.color), stroke: 0.3pt + rule)
    h(0.25em)
    entry.label
  })).join(h(0.7em, weak: true) + [ ])
  linebreak()
  text(fill: muted, data.note)
}
