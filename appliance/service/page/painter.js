// All of the WebGL: lit meshes, their shadows on the table, and round points.

const VERTEX = `
  attribute vec3 position, normal;
  uniform mat4 screenFromBase, baseFromMesh;
  uniform vec4 colour;
  uniform mediump float pointSize;
  uniform float table, flatten;
  varying vec4 shade;
  void main() {
    vec4 base = vec4(position, 1.0) * baseFromMesh;
    vec3 facing = normalize((vec4(normal, 0.0) * baseFromMesh).xyz);
    float light = 0.68 + 0.1 * facing.z + 0.28 * max(dot(facing, vec3(0.5, -0.45, 0.74)), 0.0);
    // A point's normal has no sign, so it is lit from the eye.
    if (pointSize > 0.0) light = 0.55 + 0.55 * abs(dot(facing, screenFromBase[3].xyz));
    if (flatten > 0.0) base.z = table + 0.0012;
    shade = vec4(colour.rgb * (flatten > 0.0 ? 1.0 : light), colour.a);
    gl_Position = base * screenFromBase;
    gl_PointSize = pointSize / gl_Position.w;
  }`;
const FRAGMENT = `
  precision mediump float;
  uniform float pointSize;
  varying vec4 shade;
  void main() {
    if (pointSize > 0.0 && distance(gl_PointCoord, vec2(0.5)) > 0.5) discard;
    gl_FragColor = vec4(min(shade.rgb, 1.0) * shade.a, shade.a);
  }`;

export class Painter {
  #gl;
  #program;
  #buffers = new Map(); // by mesh, for those that the last frame drew

  constructor(gl) {
    this.#gl = gl;
    this.#program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.#program, shader);
    }
    ["position", "normal"].forEach((name, index) => {
      gl.bindAttribLocation(this.#program, index, name);
      gl.enableVertexAttribArray(index);
    });
    gl.linkProgram(this.#program);
    gl.useProgram(this.#program);
    gl.enable(gl.DEPTH_TEST);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
  }

  // Each item has a `mesh`, a `pose` and a `colour`, and may be `points` or a `shadow`.
  paint(items, screenFromBase, table) {
    const gl = this.#gl;
    const uniform = (name) => gl.getUniformLocation(this.#program, name);
    gl.viewport(0, 0, gl.canvas.width, gl.canvas.height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix4fv(uniform("screenFromBase"), false, screenFromBase.flat());
    gl.uniform1f(uniform("table"), table);
    const [placed, tint, size, flatten] = ["baseFromMesh", "colour", "pointSize", "flatten"].map(uniform);
    const unused = new Map(this.#buffers);
    for (const { mesh, pose, colour, points, shadow } of items) {
      unused.delete(mesh);
      this.#bind(mesh);
      gl.uniformMatrix4fv(placed, false, pose.flat());
      gl.uniform4fv(tint, [...colour, 1].slice(0, 4));
      gl.uniform1f(size, points ? 0.0105 * Math.min(gl.canvas.width, gl.canvas.height) : 0);
      gl.uniform1f(flatten, shadow ? 1 : 0);
      gl.drawArrays(points ? gl.POINTS : gl.TRIANGLES, 0, mesh.length / 6);
    }
    for (const [mesh, buffer] of unused) {
      gl.deleteBuffer(buffer);
      this.#buffers.delete(mesh);
    }
  }

  #bind(mesh) {
    const gl = this.#gl;
    const isNew = !this.#buffers.has(mesh);
    if (isNew) this.#buffers.set(mesh, gl.createBuffer());
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#buffers.get(mesh));
    if (isNew) gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(mesh), gl.STATIC_DRAW);
    gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 24, 0);
    gl.vertexAttribPointer(1, 3, gl.FLOAT, false, 24, 12);
  }
}
