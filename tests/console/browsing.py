"""What a person does in the browser."""


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def search(page, words):
    page.fill("input[type=search]", words)
    press(page, "Search")


def upload(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.get_by_label("File or zip").set_input_files(file)
    page.get_by_role("button", name="Import", exact=True).click()
