// Photos as files: whether a chosen one can be a photo, and the one that an example holds.

const MAX_PHOTO_MB = 64;
const PHOTO_START = /^(\xff\xd8\xff|\x89PNG|RIFF....WEBP|GIF8[79]a|BM.{13}\0{3})/s;

// What is wrong with the file, or "".
async function photoProblem(file) {
  const name = `“${file.name}”`;
  if (!file.size) return `${name} is empty. Choose another photo.`;
  if (file.size > MAX_PHOTO_MB * 2 ** 20) return `${name} is over ${MAX_PHOTO_MB} MB. Shrink it.`;
  const start = await file.slice(0, 32).arrayBuffer().catch(() => null);
  if (!start) return `${name} cannot be read. Choose another photo.`;
  if (PHOTO_START.test(String.fromCharCode(...new Uint8Array(start)))) return "";
  return `${name} is not a photo that the model reads. Choose a JPEG, PNG, WebP, GIF or BMP file.`;
}

// The JPEG in an image's data URL, which the page's policy does not let it fetch.
function embeddedPhoto(image) {
  const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (byte) => byte.charCodeAt(0));
  return new Blob([bytes], { type: "image/jpeg" });
}
