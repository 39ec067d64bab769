"""Reading exported documents."""

import pypdfium2


def read_pdf_pages(source):
    """Return the text of each page of a PDF, given its path or its bytes, with single spaces."""
    document = pypdfium2.PdfDocument(source)
    return [" ".join(page.get_textpage().get_text_range().split()) for page in document]
