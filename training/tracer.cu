// The ray tracer. launch.py puts it after kernels.cu, whose macros it uses.

struct V {
  float x, y, z;
};
FN V vec(float x, float y, float z) {
  V v = {x, y, z};
  return v;
}
FN V grey(float s) { return vec(s, s, s); }
FN V operator+(V a, V b) { return vec(a.x + b.x, a.y + b.y, a.z + b.z); }
FN V operator-(V a, V b) { return vec(a.x - b.x, a.y - b.y, a.z - b.z); }
FN V operator*(V a, V b) { return vec(a.x * b.x, a.y * b.y, a.z * b.z); }
FN V operator*(V a, float s) { return vec(a.x * s, a.y * s, a.z * s); }
FN float dot(V a, V b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
FN V unit(V a) { return a * (1 / sqrtf(dot(a, a) + 1e-20f)); }
FN V into(const V* axes, V a) { return vec(dot(axes[0], a), dot(axes[1], a), dot(axes[2], a)); }
FN V along_axes(const V* axes, V a) {
  return vec(dot(unit(axes[0]), a), dot(unit(axes[1]), a), dot(unit(axes[2]), a));
}
FN V out_of(const V* axes, V a) { return axes[0] * a.x + axes[1] * a.y + axes[2] * a.z; }

// The records, as rooms.py and camera.py fill them.
enum Kind { ELLIPSOID, BOX, CYLINDER, CARD, PLANE, ROCK };
struct Layer {
  float texture, scale, strength, bumps;
};
struct Material {
  V origin, colour;
  Layer grain, broad;
  float ink_from;  // Where the broad layer's mask is above this, the surface is printed on.
  V ink;
  float ink_grain, shine, polish, mirror;
};
// For a card: the texture that cuts it, that texture's scale and threshold, and how the threshold rises
// outward. For a rock: the phase, frequency and height of its waves, and how far they are ridges.
struct Cut {
  float seed, scale, level, bend;
};
struct Part {
  V centre;
  float reach;  // The squared radius of a ball that holds it.
  V axes[3];    // Into the frame in which its shape is of unit size.
  float kind, thing;
  Cut cut;
  Material material;
};
struct Lamp {
  V place, colour;
  float size, power;
};
struct Room {
  float focal, middle_x, middle_y, count, walls, far, sky, sky_light;
  V ambient, up;
  float overhead;  // How much of the ambient light comes from above.
  Lamp lamps[2];
  Part parts[128];
};
struct Camera {
  float y, x, focus, used;
  float askew[6];  // An affine error of alignment, in pixels at the edge of the frame.
  float aperture;
};

typedef const unsigned* Bank;
#define TEXELS 349525  // in all levels of one texture
#define NOWHERE 60.f
#define MISS -1e9f

FN int mirrored(int a, int size) {
  a &= 2 * size - 1;
  return a < size ? a : 2 * size - 1 - a;
}

FN V texel(Bank bank, int which, int level, float u, float v, float* mask) {
  int size = 512 >> level;
  Bank texels = bank + (long)which * TEXELS + (1048576 - 4 * size * size) / 3;
  u = u / (1 << level) - .5f;
  v = v / (1 << level) - .5f;
  float left = floorf(u), top = floorf(v);
  V colour = grey(0);
  *mask = 0;
  for (int k = 0; k < 4; k++) {
    unsigned p = texels[mirrored((int)top + k / 2, size) * size + mirrored((int)left + k % 2, size)];
    float w = (k % 2 ? u - left : 1 - u + left) * (k / 2 ? v - top : 1 - v + top) / 255;
    colour = colour + vec(p & 255, p >> 8 & 255, p >> 16 & 255) * w;
    *mask += (p >> 24) * w;
  }
  return colour;
}

// A texture cast along each of three axes, mixed by `facing`, between the two levels that suit `footprint`.
FN V painted(Bank bank, Layer layer, V p, V facing, float footprint, float* mask) {
  float detail = clampf(log2f(footprint * layer.scale + 1e-9f) - .7f, 0, 6.99f), m;
  int level = (int)detail;
  V colour = grey(0);
  *mask = 0;
  p = p * layer.scale;
  for (int k = 0; k < 6; k++) {
    float share = (k < 2   ? facing.x
                   : k < 4 ? facing.y
                           : facing.z) *
                  (k % 2 ? detail - level : 1 - detail + level);
    if (share <= 1e-3f) continue;
    float u = k < 2 ? p.z : p.x, v = k < 2 || k > 3 ? p.y : p.z;
    colour = colour + texel(bank, (int)layer.texture, level + k % 2, u, v, &m) * share;
    *mask += m * share;
  }
  return colour;
}

// Negative inside a ball with lumps, folds or ridges.
FN float rock(Cut cut, V a) {
  V q = a * cut.scale + vec(1, 2, 3) * cut.seed;
  float s = sinf(q.x + 1.3f * sinf(.7f * q.y + .4f * q.z)),
        t = sinf(1.1f * q.y + 1.2f * sinf(.8f * q.z - .5f * q.x));
  float waves = .5f * (s + t) * (1 - cut.bend) + cut.bend * (fabsf(s) + fabsf(t) - 1);
  float lumps = sinf(2.6f * a.x + 1.9f * a.y + cut.seed) * sinf(2.3f * a.z - 1.7f * a.y + 5 * cut.seed);
  return sqrtf(dot(a, a)) - 1 + cut.level * (1 - waves) + .15f * (1 + lumps);
}

// In a part's frame, a ray is a + t b. These narrow the span of t to what lies in a shape.
struct Span {
  float in, out;
  V normal;
};
FN void within_slab(float a, float b, V normal, Span* span) {
  float inverse = 1 / (b + 1e-12f), in = -a * inverse - fabsf(inverse);
  if (in > span->in) {
    span->in = in;
    span->normal = normal;
  }
  span->out = fminf(span->out, -a * inverse + fabsf(inverse));
}
FN void within_ball(V a, V b, Span* span) {
  float speed = dot(b, b) + 1e-12f, nearest = -dot(a, b) / speed;
  V q = a + b * nearest;
  float half = sqrtf(fmaxf(1 - dot(q, q), 0) / speed);
  if (nearest - half > span->in) {
    span->in = nearest - half;
    span->normal = a + b * span->in;
  }
  span->out = fminf(span->out, nearest + half);
}

// March along a span to a rock's surface, and then bisect.
FN float meet_rock(Cut cut, V a, V b, float t, float out, V* normal) {
  float pace = 1 / sqrtf(dot(b, b)) / (1.4f + 1.2f * cut.scale * cut.level), before = t,
        f = rock(cut, a + b * t);
  if (f < 0) return MISS;
  for (int k = 0; k < 64 && f > 0 && t < out; k++) {
    before = t;
    t += (f + .012f + .002f * k) * pace;
    f = rock(cut, a + b * t);
  }
  if (f > 0) return MISS;
  float after = t;
  for (int k = 0; k < 7; k++) {
    t = (before + after) / 2;
    if (rock(cut, a + b * t) > 0)
      before = t;
    else
      after = t;
  }
  V q = a + b * t;
  *normal =
      vec(rock(cut, q + vec(.004f, 0, 0)), rock(cut, q + vec(0, .004f, 0)), rock(cut, q + vec(0, 0, .004f))) -
      grey(rock(cut, q));
  return t;
}

// The t at which a ray enters a part, or MISS. Only t between `near` and `far` matter.
FN float meet(const Part& part, Bank bank, V a, V b, float near, float far, V* normal) {
  Kind kind = (Kind)(int)part.kind;
  if (kind == PLANE || kind == CARD) {
    float t = -a.z / (b.z + 1e-12f), u = a.x + b.x * t, v = a.y + b.y * t, mask;
    *normal = vec(0, 0, 1);
    if (kind == PLANE) return t;
    if (fabsf(u) > 1 || fabsf(v) > 1 || t > far) return MISS;
    texel(bank, (int)part.cut.seed, 0, u * part.cut.scale + 200, v * part.cut.scale + 200, &mask);
    return mask - part.cut.bend * (u * u + v * v) < part.cut.level ? MISS : t;
  }
  Span span = {MISS, far, grey(0)};
  if (kind == ELLIPSOID || kind == ROCK)
    within_ball(a, b, &span);
  else
    within_slab(a.z, b.z, vec(0, 0, 1), &span);
  if (kind == CYLINDER) within_ball(a * vec(1, 1, 0), b * vec(1, 1, 0), &span);
  if (kind == BOX) {
    within_slab(a.x, b.x, vec(1, 0, 0), &span);
    within_slab(a.y, b.y, vec(0, 1, 0), &span);
  }
  if (span.in >= span.out) return MISS;
  *normal = span.normal;
  return kind == ROCK ? meet_rock(part.cut, a, b, fmaxf(span.in, near), span.out, normal) : span.in;
}

// The nearest part, from number `first` on, that a unit ray meets before `far`; or -1.
FN int cast(const Room& room, int first, Bank bank, V origin, V way, float* far, V* normal) {
  int hit = -1, count = (int)room.count;
  for (int j = first; j < count; j++) {
    const Part& part = room.parts[j];
    V to = part.centre - origin, n;
    float along = dot(to, way);
    if (dot(to, to) - along * along > part.reach) continue;
    float t = along + meet(part, bank, into(part.axes, way * along - to), into(part.axes, way), 1e-3f - along,
                           *far - along, &n);
    if (t > 1e-3f && t < *far) {
      *far = t;
      hit = j;
      *normal = n;
    }
  }
  return hit;
}

FN V tinted(V colour, V pattern, float strength) {
  return colour * (grey(1 - strength) + pattern * (2 * strength));
}

// A part's colour at a place. Its bumps bend `normal`.
FN V albedo(const Part& part, Bank bank, V place, float footprint, V* normal) {
  const Material& m = part.material;
  V p = along_axes(part.axes, place - part.centre) + m.origin, facing = unit(along_axes(part.axes, *normal));
  for (int k = 0; k < 3; k++) facing = facing * facing;
  facing = facing * (1 / (facing.x + facing.y + facing.z));
  float mask;
  V grain = painted(bank, m.grain, p, facing, footprint, &mask);
  V broad = painted(bank, m.broad, p, facing, footprint, &mask);
  float ink = clampf((mask - m.ink_from) * 25, 0, 1);
  V colour = tinted(tinted(m.colour, grain, m.grain.strength), broad, m.broad.strength) * (1 - ink) +
             tinted(m.ink, grain, m.ink_grain) * ink;
  *normal = unit(*normal + (broad - grey(.5f)) * m.broad.bumps + (grain - grey(.5f)) * m.grain.bumps);
  return colour * colour;
}

// The light along a ray, with one reflection. Each of a pixel's four samples sees another part of each lamp.
FN V trace(const Room& room, Bank bank, V origin, V way, int sample) {
  V sum = grey(0);
  V jitter = vec(sample & 1 ? .4f : -.4f, sample & 2 ? .4f : -.4f, 0) +
             vec(sample & 2 ? .2f : -.2f, sample & 1 ? -.2f : .2f, sample % 3 ? -.3f : .3f);
  float weight = 1, run = 0;
  for (int bounce = 0; bounce < 2 && weight > 0; bounce++) {
    float t = NOWHERE, cloud;
    V n, unused;
    int hit = cast(room, 0, bank, origin, way, &t, &n);
    if (hit < 0 || (bounce && t > room.far)) {
      V sky = texel(bank, (int)room.sky, 1, 200 * way.x, 200 * way.y, &cloud);
      return sum + sky * (weight * room.sky_light * (.3f + 3 * cloud * cloud * cloud));
    }
    const Part& part = room.parts[hit];
    V place = origin + way * t;
    n = unit(out_of(part.axes, n));
    if (dot(n, way) > 0) n = n * -1;
    run += t;
    origin = place + n * 2e-3f;
    V colour = albedo(part, bank, place, run / room.focal / sqrtf(fmaxf(-dot(n, way), .05f)), &n);
    V reflected = way - n * (2 * dot(way, n)), light = room.ambient * (1 + room.overhead * dot(n, room.up)),
      shine = grey(0);
    for (int k = 0; k < 2; k++) {
      const Lamp& lamp = room.lamps[k];
      V to = unit(lamp.place - place);
      float reach = dot(lamp.place - place, to), lit = lamp.power / (reach * reach), facing = dot(n, to);
      if (facing <= 0) continue;
      if (!bounce &&
          cast(room, (int)room.walls, bank, origin, unit(to + jitter * lamp.size), &reach, &unused) >= 0)
        continue;
      light = light + lamp.colour * (facing * lit);
      shine = shine + lamp.colour * (lit * part.material.shine *
                                     powf(fmaxf(dot(reflected, to), 1e-6f), part.material.polish));
    }
    sum = sum + (colour * light + shine) * weight;
    float grazing = 1 + dot(way, n);
    weight *= fminf(part.material.mirror * (1 + 4 * grazing * grazing * grazing), .7f);
    way = reflected;
  }
  return sum;
}

// For each pixel of the reference view, of side S: one over its depth, and its thing, or -1 for the sky.
KERNEL(truth, const Room* rooms, Bank bank, Out nearness, Out things, int S)
  const Room& room = rooms[i / S / S];
  V way = unit(vec((i % S - room.middle_x) / room.focal, (i / S % S - room.middle_y) / room.focal, 1)),
    unused;
  float t = NOWHERE;
  int hit = cast(room, 0, bank, grey(0), way, &t, &unused);
  nearness[i] = hit < 0 ? 0 : 1 / (t * way.z);
  things[i] = hit < 0 ? -1 : room.parts[hit].thing;
END

// N views of each room. Threads that run together take a tile of 8x4 pixels, and so meet the same parts.
KERNEL(render, const Room* rooms, Bank bank, const Camera* cameras, Out views, int N, int S)
  int x = i % 8 + i / 32 % (S / 8) * 8, y = i / 8 % 4 + i / (4 * S) % (S / 4) * 4, view = i / S / S;
  const Room& room = rooms[view / N];
  const Camera& c = cameras[view];
  float u = 2.f * x / S - 1, v = 2.f * y / S - 1;
  float across = x + c.askew[0] + c.askew[1] * u + c.askew[2] * v - room.middle_x;
  float down = y + c.askew[3] + c.askew[4] * u + c.askew[5] * v - room.middle_y;
  V sum = grey(0);
  for (int k = 0; k < 4 * c.used; k++) {
    float sx = (k - 1.5f) / 4, sy = (k == 0 ? -.5f : k == 1 ? 1.5f : k == 2 ? -1.5f : .5f) / 4;
    V origin = vec(c.x - sy * c.aperture, c.y + sx * c.aperture, 0);
    V way = vec((across + sx) / room.focal - origin.x * c.focus,
                (down + sy) / room.focal - origin.y * c.focus, 1);
    sum = sum + trace(room, bank, origin, unit(way), k) * .25f;
  }
  Out out = views + (long)view * 3 * S * S + y * S + x;
  out[0] = sum.x;
  out[S * S] = sum.y;
  out[2 * S * S] = sum.z;
END
