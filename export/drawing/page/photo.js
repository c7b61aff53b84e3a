// Tells whether a file can be a photo, before it is shown or sent.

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
