# Small products, each with one edit that breaks it: [file, old text, new text]. A model wrote them all.
# `tests` is what a tester would write. It is given only where the fault is a wrong result and the task has no example.

prime:
  task: "Say whether a number is prime.\n$ python main.py 7\nprime\n$ python main.py 9\nnot prime"
  files:
    main.py: |
      import sys
      n = int(sys.argv[1])
      print("prime" if n > 1 and all(n % d for d in range(2, n)) else "not prime")
  break: [main.py, "range(2, n)", "range(1, n)"]

todo:
  task: "A to-do tool.\n$ todo add milk\n$ todo add eggs\n$ todo done milk\n$ todo list\neggs"
  files:
    main.py: |
      import json, pathlib, sys
      store = pathlib.Path("todo.json")
      items = json.loads(store.read_text()) if store.exists() else []
      command, *words = sys.argv[1:]
      if command == "add":
          items += words
      elif command == "done":
          items = [item for item in items if item not in words]
      else:
          print("\n".join(items))
      store.write_text(json.dumps(items))
  break: [main.py, "not in words", "!= words"]

second-word:
  task: Print every second word of a proverb.
  files:
    main.py: |
      words, i = "a stitch in time saves nine".split(), 0
      while i < len(words):
          if i % 2:
              print(words[i])
          i += 1
  break: [main.py, "    i += 1", "        i += 1"]

dialogue:
  task: "A temperature converter.\n$ python main.py\nCelsius: 100\n212.0 F"
  files:
    main.py: |
      def main():
          print("Temperature converter")
          celsius = float(input("Celsius: "))
          print(celsius * 9 / 5 + 32, "F")
      main()
  break: [main.py, "9 / 5", "5 / 9"]

word-count:
  task: "Count the words on standard input. `echo 'a  b c' | python main.py` prints `3`."
  files:
    main.py: "import sys\nprint(len(sys.stdin.read().split()))\n"
  break: [main.py, "split()", "split(' ')"]

curses-counter:
  task: A terminal counter that the arrow keys move.
  files:
    main.py: |
      import curses
      def main(screen):
          count = 0
          while True:
              screen.addstr(0, 0, f"count {count}  ")
              key = screen.getch()
              if key == ord("q"):
                  return
              if key == curses.KEY_UP:
                  count += 1
      curses.wrapper(main)
  break: [main.py, "count += 1", "count += '1'"]

node-sum:
  task: "Add numbers with Node. `node main.js 2 3` prints `5`."
  files:
    main.js: "console.log(process.argv.slice(2).map(Number).reduce((a, b) => a + b, 0));\n"
  break: [main.js, ".map(Number)", ""]

node-library:
  task: A JavaScript function that makes slugs. slug("Hello big World") returns "hello-big-world".
  files:
    slug.js: |
      function slug(text) {
        return text.toLowerCase().replace(/ /g, "-");
      }
      module.exports = { slug };
  break: [slug.js, "/ /g", "/ /"]

node-test:
  task: A JavaScript module with a median function, and its tests.
  files:
    median.mjs: |
      export function median(values) {
        const sorted = [...values].sort((a, b) => a - b);
        return sorted[Math.floor(sorted.length / 2)];
      }
    median.test.mjs: |
      import test from "node:test";
      import assert from "node:assert";
      import { median } from "./median.mjs";
      test("sorts by value", () => assert.equal(median([10, 9, 100]), 10));
  break: [median.mjs, "(a, b) => a - b", ""]

npm-test:
  task: A Node package with a clamp function.
  files:
    package.json: '{"name": "clamp", "main": "index.js", "scripts": {"test": "node check.js"}}'
    index.js: "exports.clamp = (n, low, high) => Math.min(Math.max(n, low), high);\n"
    check.js: "require('assert').equal(require('./index.js').clamp(9, 1, 5), 5);\n"
  break: [index.js, "Math.min", "Math.max"]

node-server:
  task: A Node server for notes.
  files:
    server.js: |
      const http = require("http");
      const notes = [];
      http.createServer((request, response) => {
        if (request.url === "/notes") return response.end(JSON.stringify(notes));
        if (request.url === "/count") return response.end(String(notes.length));
        response.end("notes");
      }).listen(3000);
  break: [server.js, "notes.length", "note.length"]

slow-server:
  task: A server that lists items.
  files:
    main.py: |
      import http.server, json, time
      ITEMS = {"items": ["pen"]}
      class Handler(http.server.BaseHTTPRequestHandler):
          def do_GET(self):
              body = json.dumps(ITEMS["items"]) if self.path == "/items" else "ok"
              self.send_response(200)
              self.end_headers()
              self.wfile.write(body.encode())
      time.sleep(8)
      http.server.HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
  break: [main.py, 'ITEMS["items"]', 'ITEMS["item"]']

flask-api:
  task: 'An API. POST /books {"title": "Emma"} stores a book, and GET /books lists them.'
  files:
    app.py: |
      from flask import Flask, jsonify, request
      app = Flask(__name__)
      books = []
      @app.get("/books")
      def listed():
          return jsonify([book["title"] for book in books])
      @app.post("/books")
      def add():
          books.append({"title": request.json["title"]})
          return "", 201
      if __name__ == "__main__":
          app.run()
  break: [app.py, '{"title": request', '{"name": request']

fastapi-curl:
  task: "A doubling service.\n$ curl -s localhost:8000/double/21\n{\"result\":42}"
  files:
    main.py: |
      from fastapi import FastAPI
      app = FastAPI()
      @app.get("/double/{n}")
      def double(n: int):
          return {"result": n * 2}
  break: [main.py, "n: int", "n"]

flask-page:
  task: A site with a greeting button.
  files:
    app.py: |
      from flask import Flask, render_template
      app = Flask(__name__)
      @app.route("/")
      def index():
          return render_template("index.html")
      app.run(port=5001)
    templates/index.html: '<button id="hi">Greet</button><p id="out"></p><script src="/static/app.js"></script>'
    static/app.js: "document.getElementById('hi').onclick = () => { document.getElementById('out').textContent = 'Hello'; };\n"
  break: [static/app.js, "'out'", "'output'"]

paddle-game:
  task: A paddle game.
  files:
    main.py: |
      import pygame
      pygame.init()
      screen, clock, paddle = pygame.display.set_mode((320, 240)), pygame.time.Clock(), pygame.Rect(140, 220, 40, 8)
      while True:
          for event in pygame.event.get():
              if event.type == pygame.QUIT:
                  raise SystemExit
              if event.type == pygame.KEYDOWN and event.key == pygame.K_LEFT:
                  paddle.move_ip(-10, 0)
          screen.fill("black")
          pygame.draw.rect(screen, "white", paddle)
          pygame.display.flip()
          clock.tick(30)
  break: [main.py, "move_ip", "move_by"]

click-game:
  task: A game where a click marks a cell.
  files:
    main.py: |
      import pygame
      pygame.init()
      screen, cells = pygame.display.set_mode((300, 300)), [[0] * 3 for _ in range(3)]
      while True:
          screen.fill("white")
          for line in (100, 200):
              pygame.draw.line(screen, "black", (line, 0), (line, 300))
          pygame.display.update()
          event = pygame.event.wait()
          if event.type == pygame.MOUSEBUTTONDOWN:
              x, y = pygame.mouse.get_pos()
              cells[y // 100][x // 100] = 1
  break: [main.py, "x // 100", "x // 60"]

ball-game:
  task: A game with a ball that held keys move.
  files:
    main.py: |
      import pygame
      pygame.init()
      screen, clock, x = pygame.display.set_mode((200, 200)), pygame.time.Clock(), 100
      while not any(event.type == pygame.QUIT for event in pygame.event.get()):
          x += pygame.key.get_pressed()[pygame.K_d]
          pygame.draw.circle(screen, "red", (x, 100), 9)
          pygame.display.flip()
          clock.tick(30)
  break: [main.py, "    pygame.display.flip()", "    pygame.display.flip"]

tk-bmi:
  task: A window that computes a body mass index.
  files:
    main.py: |
      import tkinter as tk
      from tkinter import messagebox
      root = tk.Tk()
      weight, height = tk.Entry(root), tk.Entry(root)
      def compute():
          messagebox.showinfo("BMI", f"{float(weight.get()) / float(height.get()) ** 2:.1f}")
      for widget in (weight, height, tk.Button(root, text="Compute", command=compute), tk.Button(root, text="Quit", command=root.destroy)):
          widget.pack()
      root.mainloop()
  break: [main.py, "float(height.get())", "height.get()"]

turtle-keys:
  task: A turtle that the Up key moves.
  files:
    main.py: |
      import turtle
      pen = turtle.Turtle()
      turtle.onkey(lambda: pen.forward(20), "Up")
      turtle.listen()
      turtle.done()
  break: [main.py, "forward(20)", "forward()"]

page-counter:
  task: A page with a counter.
  files:
    index.html: '<h1>Counter</h1><p id="count">0</p><button id="more">+</button><script src="app.js"></script>'
    app.js: |
      let count = 0;
      document.getElementById("more").addEventListener("click", () => {
        document.getElementById("count").textContent = ++count;
      });
  break: [app.js, "let count", "const count"]

page-styles:
  task: A two-page site.
  files:
    index.html: '<link rel="stylesheet" href="css/site.css"><h1>Bakery</h1><a href="menu.html">Menu</a>'
    menu.html: '<link rel="stylesheet" href="css/site.css"><h1>Menu</h1><a href="index.html">Home</a>'
    css/site.css: "h1 { color: brown }\n"
  break: [menu.html, "css/site.css", "site.css"]

page-list:
  task: A to-do page, where an item can be removed.
  files:
    index.html: |
      <form id="new"><input id="text" required><button>Add</button></form><ul id="items"></ul>
      <script type="module">
        document.querySelector("#new").addEventListener("submit", (event) => {
          event.preventDefault();
          const item = document.createElement("li");
          item.textContent = document.querySelector("#text").value;
          const remove = item.appendChild(document.createElement("button"));
          remove.textContent = "Remove";
          remove.onclick = () => item.remove();
          document.querySelector("#items").append(item);
        });
      </script>
  break: [index.html, "item.remove()", "item.delete()"]

page-canvas:
  task: A canvas game in a web page.
  files:
    index.html: |
      <canvas id="c" width="200" height="200"></canvas>
      <script>
        const pen = document.getElementById("c").getContext("2d"), player = { x: 50 };
        addEventListener("keydown", (event) => { if (event.key === "ArrowRight") player.x += 5; });
        (function draw() { pen.clearRect(0, 0, 200, 200); pen.fillRect(player.x, 90, 20, 20); requestAnimationFrame(draw); })();
      </script>
  break: [index.html, "player.x += 5", "player.place.x += 5"]

page-tip:
  task: A page that computes a tip.
  files:
    index.html: |
      <input id="bill" type="number"><button onclick="tip()">Tip</button><p id="out"></p>
      <script>function tip() { out.textContent = document.getElementById("bill").value * 0.15; }</script>
  break: [index.html, ").value *", ") *"]

page-sum:
  task: A page that adds two numbers.
  files:
    index.html: |
      <input id="a"><input id="b"><button id="add">Add</button><p id="sum"></p>
      <script>add.onclick = () => { sum.textContent = Number(a.value) + Number(b.value); };</script>
  tests: |
    def test_adds(page):
        page.fill("#a", "2")
        page.fill("#b", "3")
        page.click("#add")
        assert page.inner_text("#sum") == "5"
  break: [index.html, "Number(a.value)", "a.value"]

server-total:
  task: A server that gives the total of its prices.
  files:
    server.js: |
      const prices = [2, 3];
      require("http").createServer((request, response) => {
        response.end(request.url === "/total" ? String(prices.reduce((a, b) => a + b, 0)) : "shop");
      }).listen(8080);
  tests: |
    from urllib.request import urlopen
    def test_total(server):
        assert urlopen(server + "/total").read() == b"5"
  break: [server.js, "b, 0)", "b, 1)"]
